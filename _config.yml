title: "Sparse Regression: Select, Infer, Transfer"
author: the sparsefit project
copyright: "2027"
exclude_patterns: [".*", "*.md", benchmarks, dist, lib, tests]
only_build_toc_files: true

repository:
  # The one place for the repository's address. Set it, and each chapter gains a Binder button.
  url: ""
  branch: main

launch_buttons:
  binderhub_url: https://mybinder.org
  notebook_interface: jupyterlab

execute:
  execute_notebooks: force  # "cache" would stay green after the library broke
  stderr_output: error
  timeout: 600

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/favicon.svg

bibtex_bibfiles: [book/references.bib]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - sphinx-mathjax-offline
    - sphinx_proof
  local_extensions:
    book_api: book/_ext
    book_chapters: book/_ext
    book_citations: book/_ext
    book_languages: book/_ext
    book_proofs: book/_ext
    book_search: book/_ext
  recursive_update: true
  config:
    language: en
    pygments_style: null  # leave it to the theme, which has a light and a dark one
    default_role: literal
    templates_path: [book/_templates]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_show_copyright: false
    html_theme_options:
      navbar_persistent: []  # otherwise there are two search bars, and the phone menu stays shut
      article_header_end: [language-switch.html, article-header-buttons.html]
      show_toc_level: 2
      use_fullscreen_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
      extra_footer: Text and code are model-written, and under the MIT licence.
    myst_heading_anchors: 3
    mathjax3_config: {chtml: {matchFontHeight: false, scale: 1.1}}
    # A built page has no kernel: show the picture that each slider output carries.
    nb_ipywidgets_js: {}
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    nb_merge_streams: true
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_default_options:
      members: true
      inherited-members: tuple,object
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_custom_sections: [[Attributes, params_style]]
    toc_object_entries_show_parents: hide
    copybutton_exclude: .linenos, .gp, .go
