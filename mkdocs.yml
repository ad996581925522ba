site_name: sigkit
strict: true
theme:
  name: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_heading: true
            heading_level: 2
            filters: ["!^_"]
            docstring_options:
              warnings: false
markdown_extensions:
  - tables
  - fenced_code
