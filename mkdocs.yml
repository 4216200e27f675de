site_name: Sapwood
site_description: Find short, readable formulas in data.
strict: true
use_directory_urls: false  # so that site/index.html works without a server
hooks: [scripts/mkdocs_hooks.py]
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would come from another host.
  navigation_depth: 2
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            extensions: [scripts/mkdocs_hooks.py]
            filters:  # Leave out what only Sapwood's own code calls.
              - "!^_(?!_call__)"
              - "!^(advance|enclose|evaluation_cost|is_defined|model|packed|search|stated)$"
              - "!^(from_dict|to_dict|wrong_count)$"
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - index.md
      - install.md
      - moving.md
  - Jobs:
      - estimator.md
      - classification.md
      - forecasting.md
      - dynamics.md
      - transformer.md
      - evolve.md
      - programs.md
  - Your data, and what you know:
      - tables.md
      - units.md
      - hints.md
      - constraints.md
      - losses.md
      - groups.md
  - Using the result:
      - uncertainty.md
      - report.md
      - exports.md
  - Scaling up:
      - scale.md
      - checkpoints.md
      - cluster.md
      - gpu.md
  - Method and results:
      - method.md
      - search.md
      - choice.md
      - papers.md
      - boap.md
      - benchmarks.md
      - speed.md
      - Running the benchmarks: project/benchmarks/README.md
  - Reference:
      - reference.md
      - command.md
      - files.md
      - formulas.md
      - limits.md
      - kernels.md
      - project/CHANGELOG.md
  - For contributors:
      - contributing.md
      - architecture.md
