"""The certificate authorities that a2d2 trusts: the system's, and added to them, those that the user's variables name.

To OpenSSL, curl and most libraries, SSL_CERT_FILE replaces the system's store. So no client is given the user's file:
a2d2's own get `ssl_context`, and other programs get `bundle_file`.
"""

import os
import re
import ssl
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from a2d2.adapters.network.variables import AUTHORITY_FILES, AUTHORITY_FOLDERS, NetworkRefused, network_variables
from a2d2.adapters.programs import cache_folder
from a2d2.config.files import write_bytes
from a2d2.config.home import Home

SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch, NixOS
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora, RHEL
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # Alpine, macOS
)
CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")
UNTRUSTED = re.compile(
    "|".join(
        (
            r"certificate verify failed: (?P<why>[^(\n]+)",  # Python
            r"SSL certificate (problem|OpenSSL verify result): (?P<curl>.+)",  # git with OpenSSL
            r"server (certificate )?verification failed|certificate subject name",  # git with GnuTLS, or a wrong name
            r"invalid peer certificate: (?P<rustls>\w+)",  # the conda installer
        )
    )
)


@dataclass(frozen=True)
class Trust:
    system: tuple[str, ...]
    added: tuple[str, ...]
    """The certificates, as PEM, that the variables name and the system's store lacks."""
    faults: tuple[str, ...]
    """A sentence for each variable that names no certificate. It is left out, since it may be another program's."""


def current_trust() -> Trust:
    named = tuple((name, path, _changed_at(path)) for name, path in _named_paths())
    system = _system_bundle()
    return _read_trust(system, _changed_at(system), named)


def ssl_context() -> ssl.SSLContext:
    return _context(current_trust())


def bundle_file() -> Path:
    """A file of all the trusted certificates. It never holds a private key, even if the user's file does."""
    trust = current_trust()
    if not trust.added:
        return _system_bundle()
    content = "".join((*trust.system, *trust.added)).encode()
    file = cache_folder() / "certificates" / f"{sha256(content).hexdigest()[:16]}.pem"
    if not file.exists():
        write_bytes(file, content)
    return file


def certificate_failure(host: str, failure: BaseException | str) -> NetworkRefused | None:
    """The failure with its fix, if an exception or a program's words say that a certificate was not trusted."""
    if isinstance(failure, str):
        found = UNTRUSTED.search(failure)
        why = found and (found["why"] or found["curl"] or found["rustls"] or found[0])
    else:
        error = next((cause for cause in causes(failure) if isinstance(cause, ssl.SSLCertVerificationError)), None)
        why = error and (getattr(error, "verify_message", "") or str(error))
    if not why:
        return None
    if re.search("mismatch|subject name|NotValidForName", why):
        fix = "It is for another host. Check the address, or have the server's certificate replaced."
    elif re.search("expired|not yet valid|NotValidYet", why, re.IGNORECASE):
        fix = "Check this machine's clock, or have the server's certificate renewed."
    else:
        fix = (
            "If a private authority signed it, add SSL_CERT_FILE=/path/to/authority.pem to "
            f"{Home.locate().secrets_file}. The system's authorities stay trusted."
        )
    said = f"The certificate of {host} is not trusted ({why.strip(' .')})."
    return NetworkRefused(" ".join((said, *current_trust().faults, fix)))


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and each that led to it."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _named_paths() -> Iterator[tuple[str, Path]]:
    variables = network_variables()
    for name in (*AUTHORITY_FILES, AUTHORITY_FOLDERS):
        for entry in filter(None, variables.get(name, "").split(os.pathsep)):
            yield name, Path(os.path.expanduser(entry))  # noqa: PTH111


def _system_bundle() -> Path:
    for name in (*SYSTEM_BUNDLES, ssl.get_default_verify_paths().openssl_cafile):
        if Path(name).is_file():
            return Path(name)
    import certifi  # for a small container, which may have no store

    return Path(certifi.where())


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


@lru_cache(maxsize=1)
def _read_trust(system_bundle: Path, _: int | None, named: tuple[tuple[str, Path, int | None], ...]) -> Trust:
    """The times are there so that a file that has changed is read again."""
    system, added, faults = dict.fromkeys(_certificates(system_bundle)), [], []
    for name, path, _ in named:
        usable = [each for each in _certificates(path) if each in system or _is_certificate(each)]
        added += [each for each in usable if each not in system]
        if not usable:
            faults.append(f"{name} names {path}, where no certificate in PEM form can be read.")
    return Trust(tuple(system), tuple(dict.fromkeys(added)), tuple(faults))


def _certificates(path: Path) -> list[str]:
    try:
        if path.is_dir():  # as for OpenSSL, only the files with hashed names count
            return [each for file in sorted(path.glob(f"{'[0-9a-f]' * 8}.[0-9]")) for each in _certificates(file)]
        found = CERTIFICATE.findall(path.read_bytes()) if path.is_file() else []
    except OSError:
        return []
    bodies = (b"\n".join(body.split()).decode() for body in found)
    return [f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n" for body in bodies]


def _is_certificate(text: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except ssl.SSLError:
        return False
    return True


@lru_cache(maxsize=1)  # loading the certificates again would add 40 ms to every turn
def _context(trust: Trust) -> ssl.SSLContext:
    context = _system_context()
    if trust.added:
        context.load_verify_locations(cadata="".join(trust.added))
    return context


def _system_context() -> ssl.SSLContext:
    if sys.platform == "darwin":
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # asks the keychain
    # On Linux truststore lets SSL_CERT_FILE replace the store, and loads the store again at every handshake.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as curl does: an intermediate authority may be named alone
    context.load_verify_locations(_system_bundle())
    return context
