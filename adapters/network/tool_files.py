"""Each package manager's settings file, rewritten for a sandbox with only its mirrors, certificates and a2d2's proxy.

They stay files, since as variables they would outrank the project's own settings.
"""

import configparser
import json
import logging
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree

import yaml

GO_KEYS = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE")
JAVA_LOOPBACK = "localhost|127.*"
# A JVM takes its home from /etc/passwd, not from $HOME. Maven's launcher reads this file from $HOME.
MAVENRC = 'MAVEN_OPTS="-Duser.home=$HOME $MAVEN_OPTS"\n'
UNREADABLE = (
    OSError,
    ValueError,
    TypeError,
    AttributeError,
    configparser.Error,
    yaml.YAMLError,
    ElementTree.ParseError,
)

log = logging.getLogger(__name__)


class Certificates:
    """Collects the certificate files and folders that a sandbox must be able to read."""

    def __init__(self) -> None:
        self.paths: tuple[Path, ...] = ()

    def share(self, setting: str) -> str:
        """The setting with absolute paths, less those that are missing or would show a private key."""
        named = [Path(os.path.expanduser(entry)).absolute() for entry in setting.split(os.pathsep) if entry]  # noqa: PTH111
        shared = [path for path in named if path in self.paths or _holds_only_certificates(path)]
        self.paths = tuple(dict.fromkeys([*self.paths, *shared, *map(Path.resolve, shared)]))
        return os.pathsep.join(map(str, shared))


def _holds_only_certificates(path: Path) -> bool:
    try:
        if path.is_dir():
            return not Path.home().is_relative_to(path)
        return path.is_file() and b"PRIVATE KEY-----" not in path.read_bytes()
    except OSError:
        return False


def without_logins(urls: str) -> str:
    """Removes the login and the query, which may hold a token, from each URL in a list."""
    return re.sub(r"\?[^\s,|]*", "", re.sub(r"(?<=://)(?:(?!://)\S)*@", "", urls))


def go_variables() -> dict[str, str]:
    saved = _read(_path("GOENV", _config_home() / "go/env"), _assignments)
    return {name: without_logins(os.environ.get(name) or saved.get(name, "")) for name in GO_KEYS}


def tool_files(proxy_url: str | None, certificates: Certificates) -> dict[str, str]:
    files = {
        ".config/pip/pip.conf": _pip(certificates),
        ".config/uv/uv.toml": _uv(),
        ".npmrc": _npm(certificates),
        ".yarnrc": _yarn_classic(),
        ".yarnrc.yml": _yarn(proxy_url, certificates),
        ".cargo/config.toml": _cargo(certificates),
        ".m2/settings.xml": _maven(proxy_url),
        ".mavenrc": MAVENRC,
        ".gradle/gradle.properties": _gradle(proxy_url),
    }
    return {name: text for name, text in files.items() if text}


def _pip(certificates: Certificates) -> str:
    def parse(text: str) -> dict[str, str]:
        parser = configparser.RawConfigParser()
        parser.read_string(text)
        sections = [parser[name] for name in ("global", "install") if name in parser]
        return {
            key.replace("_", "-"): " ".join(value.split()) for section in sections for key, value in section.items()
        }

    files = (Path.home() / ".pip/pip.conf", _config_home() / "pip/pip.conf", _path("PIP_CONFIG_FILE", Path(os.devnull)))
    saved = {key: value for file in files for key, value in _read(file, parse).items()}
    kept = _mirrors(saved, "index-url|extra-index-url|trusted-host") | {
        "cert": certificates.share(saved.get("cert", ""))
    }
    return (lines := _lines("{} = {}", kept)) and f"[global]\n{lines}"


def _uv() -> str:
    def parse(text: str) -> dict[str, Any]:
        saved, keys = tomllib.loads(text), "index-url|extra-index-url|allow-insecure-host|python-install-mirror"
        indexes = [_mirrors(index, "name|url|default|explicit|format") for index in saved.get("index", [])]
        return _mirrors(saved, keys) | {"index": indexes, "pip": _mirrors(saved.get("pip", {}), keys)}

    return _toml(_read(_path("UV_CONFIG_FILE", _config_home() / "uv/uv.toml"), parse))


def _npm(certificates: Certificates) -> str:
    """The text of .npmrc, which pnpm and Yarn 1 read too."""
    saved = _read(_path("NPM_CONFIG_USERCONFIG", _path("npm_config_userconfig", Path.home() / ".npmrc")), _assignments)
    kept = _mirrors(saved, r"(@[\w.-]+:)?registry") | {"cafile": certificates.share(saved.get("cafile", ""))}
    # npm would fill in ${NAME} from a variable that the sandbox lacks.
    return _lines("{}={}", {key: value for key, value in kept.items() if "${" not in value})


def _yarn_classic() -> str:
    saved = _read(Path.home() / ".yarnrc", lambda text: dict(re.findall(r'(?m)^(registry) +"?([^"\s]+)', text)))
    return _lines('{} "{}"', _mirrors(saved, "registry"))


def _yarn(proxy_url: str | None, certificates: Certificates) -> str:
    def parse(text: str) -> dict[str, Any]:
        saved = yaml.safe_load(text) or {}
        scopes = {name: _mirrors(scope, "npmRegistryServer") for name, scope in saved.get("npmScopes", {}).items()}
        authorities = {key: certificates.share(saved.get(key, "")) for key in ("httpsCaFilePath", "caFilePath")}
        return _mirrors(saved, "npmRegistryServer|unsafeHttpWhitelist") | authorities | {"npmScopes": scopes}

    # From version 2, Yarn ignores the proxy variables.
    settings = _read(Path.home() / ".yarnrc.yml", parse) | {"httpProxy": proxy_url, "httpsProxy": proxy_url}
    return _lines("{}: {}", {key: json.dumps(value) for key, value in settings.items() if value})


def _cargo(certificates: Certificates) -> str:
    def parse(text: str) -> dict[str, Any]:
        saved = tomllib.loads(text)
        authority = certificates.share(saved.get("http", {}).get("cainfo", ""))
        return {
            "source": {name: _mirrors(each, "registry|replace-with") for name, each in saved.get("source", {}).items()},
            "registries": {name: _mirrors(each, "index") for name, each in saved.get("registries", {}).items()},
            "http": authority and {"cainfo": authority},
        }

    home = _path("CARGO_HOME", Path.home() / ".cargo")
    return _toml(_read(home / "config", parse) or _read(home / "config.toml", parse))


def _maven(proxy_url: str | None) -> str:
    def parse(text: str) -> dict[str, Any]:
        mirrors = ElementTree.fromstring(text).iterfind("{*}mirrors/{*}mirror")
        keys = ("id", "url", "mirrorOf", "blocked")
        return {"mirrors": [{key: mirror.findtext(f"{{*}}{key}", "").strip() for key in keys} for mirror in mirrors]}

    def add(parent: ElementTree.Element, tag: str, fields: Mapping[str, str]) -> None:
        element = ElementTree.SubElement(parent, tag)
        for key in filter(fields.get, fields):
            ElementTree.SubElement(element, key).text = without_logins(fields[key])

    root = ElementTree.Element("settings")
    mirrors, proxies = ElementTree.SubElement(root, "mirrors"), ElementTree.SubElement(root, "proxies")
    for mirror in _read(Path.home() / ".m2/settings.xml", parse).get("mirrors", []):
        add(mirrors, "mirror", mirror)
    if proxy_url:
        url = urlsplit(proxy_url)
        at = {"host": str(url.hostname), "port": str(url.port), "nonProxyHosts": JAVA_LOOPBACK}
        for protocol in ("http", "https"):
            add(proxies, "proxy", {"id": f"a2d2-{protocol}", "protocol": protocol, **at})
    return ElementTree.tostring(root, encoding="unicode") if len(mirrors) or len(proxies) else ""


def _gradle(proxy_url: str | None) -> str:
    if not proxy_url:
        return ""
    url = urlsplit(proxy_url)
    at = {"proxyHost": url.hostname, "proxyPort": url.port}
    properties = {f"{protocol}.{key}": value for protocol in ("http", "https") for key, value in at.items()}
    return _lines("systemProp.{}={}", properties | {"http.nonProxyHosts": JAVA_LOOPBACK})


def _config_home() -> Path:
    return _path("XDG_CONFIG_HOME", Path.home() / ".config")


def _path(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _read(file: Path, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    try:
        return parse(file.read_text(encoding="utf-8-sig")) if file.is_file() else {}
    except UNREADABLE as error:  # its message could quote a line with a password
        log.warning("Sandboxes get no settings from %s, which cannot be read (%s).", file, type(error).__name__)
        return {}


def _assignments(text: str) -> dict[str, str]:
    return dict(re.findall(r"""(?m)^[ \t]*([^\s=#;]+)[ \t]*=[ \t]*["']?([^\s"']*)""", text))


def _mirrors(saved: Mapping[str, Any], keys: str) -> dict[str, Any]:
    """The settings whose key matches the pattern, without logins."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(cleaned, value))
        return value if isinstance(value, bool) else without_logins(value)

    return {key: cleaned(value) for key, value in saved.items() if re.fullmatch(keys, key)}


def _lines(form: str, settings: Mapping[str, object]) -> str:
    return "".join(form.format(key, value) + "\n" for key, value in settings.items() if value)


def _toml(settings: Mapping[str, Any]) -> str:
    def inline(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{inline(key)} = {inline(each)}" for key, each in value.items()) + "}"
        return (
            f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)
        )

    return _lines("{} = {}", {key: inline(value) for key, value in settings.items() if value})
