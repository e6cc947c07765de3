"""How `make docs` builds the site.

The whole repository is Sphinx's source folder, so that every link is written just as it must be
for the plain files.
"""

import re

from fetometry import __version__

project, release = "fetometry", __version__
root_doc = "docs/index"
include_patterns = ["docs/*.md", "docs/*.rst", "CHANGELOG.md", "src/fetometry/models/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # It would make a dash of an option's two hyphens.

default_role = "code"  # Docstrings put code between single backticks.
napoleon_use_ivar = True  # A property that is also listed as an attribute is then defined once.
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # Each docstring says in words what an argument takes.
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"fetometry {release}"
html_extra_path = ["site/index.html"]
html_static_path, html_css_files = ["site/tables.css"], ["tables.css"]
html_show_search_summary = False  # A browser does not fetch summaries from files on a disk.
html_copy_source = html_show_copyright = False

LISTED_PAGE = re.compile(r"^\| \[([^]]+)\]\(([^)#]+)\)", re.MULTILINE)


def add_navigation(_app, page, source):
    """The sidebar repeats the front page's tables. Sphinx warns of a page that is in none."""
    if page != root_doc:
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        entries = "\n".join(f"{title} <{path}>" for title, path in LISTED_PAGE.findall(section))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def setup(app):
    app.connect("source-read", add_navigation)
