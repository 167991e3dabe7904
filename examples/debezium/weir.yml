name: debezium
libraries:
  - glob: {include: transformations/**}
configuration:
  topic: shop.public.customers # `servers` has no default: give it with --conf.
