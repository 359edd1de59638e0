# The manual. With `pip install ".[docs]"`, `mkdocs serve` shows it and `mkdocs build` writes it.
site_name: tokenloom
site_description: Text to model-ready Transformer batches, and back
site_dir: build/site
use_directory_urls: false  # The built pages also open from disk.
strict: true
hooks: [scripts/docs_site.py]
watch: [src/tokenloom, CHANGELOG.md, CONTRIBUTING.md]

nav:
  - Start:
      - Overview: index.md
      - Installing: installing.md
      - Commands: commands.md
  - Encode and decode:
      - Loading a tokenizer: loading.md
      - Encoding: api.md
      - Decoding: decoding.md
      - Counting and chunking: chunking.md
      - Looking at tokens: looking.md
      - On a GPU: gpu.md
  - Chat and serve:
      - Chat: chat.md
      - Serving: serving.md
  - Prepare training data:
      - From a corpus to shards: corpus.md
      - Batching, packing and labels: batching.md
      - Masked language modelling: masking.md
      - Training a vocabulary: vocabularies.md
  - Move from another library:
      - Hugging Face: from-hugging-face.md
      - tiktoken: from-tiktoken.md
      - cuDF: from-cudf.md
      - Differences from tokenizers: differences.md
  - Look up:
      - Performance: performance.md
      - GGUF, Tekken and other files: file-types.md
      - Formats and limits: formats.md
      - Changelog: CHANGELOG.md
  - API reference:
      - tokenloom: reference/tokenloom.md
      - tokenloom.corpus: reference/corpus.md
      - tokenloom.training: reference/training.md
      - tokenloom.vocabulary: reference/vocabulary.md
      - tokenloom.compat: reference/compat.md
  - Contribute:
      - Contributing: CONTRIBUTING.md
      - Architecture: architecture.md
      - Testing: testing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The pages load nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Use the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Use the light theme}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - sane_lists
  - toc: {permalink: true, toc_depth: 4}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false  # Read the source, so that the core need not be built.
            docstring_style: null
            extensions: [scripts/docs_site.py:Docstrings]
            filters: ["!^_", "^__(call|contains|getitem|iter|len|matmul)__$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
