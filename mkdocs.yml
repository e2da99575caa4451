# `mkdocs build` writes the manual's site to build/site, and fails on a broken link, anchor or picture.
INHERIT: docs/contents.yml
site_name: Gradwire
site_description: Design neural networks on a canvas, train them at once, and watch them learn
site_dir: build/site
use_directory_urls: false  # So that the pages can be browsed from the disk too.
exclude_docs: contents.yml
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The default fonts would be fetched from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, search.suggest]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Light theme}

plugins:
  - search:
      # The theme matches each word of a query as a prefix, and neither stems nor filters it. So the index is not
      # stemmed either, and the small words of a question are separators: "I" would match every word that starts with it.
      separator: '(?:[\s\-_,:!?=\[\]()"/]|\b(?:[Hh]ow|[Ww]h(?:at|y|ere|ich)|[Cc]an|[Dd]o(?:es)?|[Ii][snt]?|an?|the|my|to|o[nf]|for|get|should)\b)+|\.(?!\d)'
      pipeline: [stopWordFilter]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub and in the editor.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
