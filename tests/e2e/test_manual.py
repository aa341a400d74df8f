"""The manual's links lead somewhere, and its commands are ones that the program takes."""

import re

from harness.machine import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```.*?^```", re.S | re.M)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def links(page):
    """The file and the anchor of each link within the project."""
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", page.read_text()):
        yield (page.parent / path if path else page), anchor


def test_each_link_leads_to_one_place():
    assert [(page.name, path.name, anchor) for page in PAGES for path, anchor in links(page)
            if not path.exists() or anchor and anchors(path).count(anchor) != 1] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_each_command_takes_the_options_that_it_is_given(machine):
    given = {}
    for page in PAGES:
        for command, rest in re.findall(r"(?:^|[`=(]|\$ |do )backtrail (\w+)([^`#$\n]*)",
                                        page.read_text(), re.M):
            ours = rest.split(" -- ")[0]
            given.setdefault(command, set()).update(re.findall(r" (--?[a-z][\w-]*)", ours))
    assert "--fail-above" in given["diff"]
    for command, options in given.items():
        known = re.findall(r"--?[a-z][\w-]*", machine.backtrail(command, "--help").stdout)
        assert options <= set(known), command
