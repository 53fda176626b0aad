"""Links that open a lesson on Binder or on a JupyterHub."""

from urllib.parse import SplitResult, quote, urlencode, urlsplit

from cetutor.course.catalogue import CourseError, Lesson


def binder_link(lesson: Lesson, repository: str, ref: str | None = None) -> str:
    """The lesson on mybinder.org, at a branch, tag or commit (by default, the default branch)."""
    address = _repository(repository)
    if address.hostname == "github.com":
        source = "gh" + quote(address.path.removesuffix(".git"))
    else:
        source = "git/" + quote(address.geturl(), safe="")
    query = urlencode({"urlpath": f"lab/tree/notebooks/{lesson.notebook.name}"})
    return f"https://mybinder.org/v2/{source}/{quote(ref or 'HEAD', safe='')}?{query}"


def hub_link(lesson: Lesson, repository: str, hub: str, ref: str | None = None) -> str:
    """The nbgitpuller link that brings the repository to a hub and opens the lesson."""
    address = _repository(repository)
    clone = address.path.rpartition("/")[2].removesuffix(".git")
    query = {
        "repo": address.geturl(),
        "urlpath": f"lab/tree/{clone}/notebooks/{lesson.notebook.name}",
    }
    if ref:
        query["branch"] = ref
    root = _web_address(hub, "hub")
    root = root._replace(path=root.path.removesuffix("/hub"))
    return f"{root.geturl()}/hub/user-redirect/git-pull?{urlencode(query)}"


def _repository(text: str) -> SplitResult:
    address = _web_address(text, "repository")
    depth = address.path.count("/")
    if depth == 0 or (address.hostname == "github.com" and depth != 2):
        raise CourseError("give the repository as https://HOST/OWNER/NAME, and a branch with --ref")
    return address


def _web_address(text: str, role: str) -> SplitResult:
    try:
        address = urlsplit(text)
    except ValueError as error:
        raise CourseError(f"the {role} address is malformed: {error}") from None
    if address.scheme not in ("http", "https") or not address.hostname or len(text.split()) > 1:
        raise CourseError(f"the {role} must be a web address: https://..., with no spaces")
    if "@" in address.netloc:
        raise CourseError(f"take the login out of the {role} address: the links would publish it")
    return address._replace(path=address.path.rstrip("/"), query="", fragment="")
