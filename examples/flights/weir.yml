name: flights
libraries:
  - glob: {include: transformations/**}
configuration:
  landing: landing
