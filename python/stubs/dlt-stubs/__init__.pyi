from weir.pipelines import *  # noqa: F403
