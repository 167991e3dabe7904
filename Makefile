CMAKE := .deps/build/bin/cmake

.PHONY: build test

build:
	tools/setup build
	$(CMAKE) --preset release
	$(CMAKE) --build build

test: build
	build/bin/weir --version
