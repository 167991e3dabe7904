name: replay
libraries:
  - glob: {include: replay.py}
configuration:
  topic: shop.public.customers
