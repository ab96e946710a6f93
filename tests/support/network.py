"""A company's network on loopback: a private authority, HTTPS before a server, and a SOCKS or HTTP proxy."""

import asyncio
import ssl
from base64 import b64encode
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
USER, PASSWORD = "me", "p@ss"


class Authority:
    def __init__(self, folder, name="authority"):
        self.file, self._name = folder / f"{name}.pem", name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file.write_bytes(self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None)))

    def server_context(self, *hosts):
        key, file = ec.generate_private_key(ec.SECP256R1()), self.file.with_suffix(".server")
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(self._sign(hosts[0], key, x509.SubjectAlternativeName(map(x509.DNSName, hosts))) + secret)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context

    def _sign(self, name, key, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (self._name, name))
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        return builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256()).public_bytes(PEM)


@asynccontextmanager
async def serving(greet, port, context=None):
    """Yields the port of a server that runs `greet`, and if that agrees, joins the connection to `port` on loopback."""

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        connections.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            if greet is None or await greet(reader, writer):
                inner = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(copy(reader, inner[1]), copy(inner[0], writer))
        writer.close()

    connections = []
    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for connection in connections:
            connection.transport.abort()


async def socks_greeting(reader, writer):
    """SOCKS 5 with a login. It takes only names, as where the proxy alone can resolve them."""

    async def counted():
        return await reader.readexactly((await reader.readexactly(1))[0])

    if await reader.readexactly(1) != b"\x05" or 2 not in await counted():
        writer.write(b"\x05\xff")
        return False
    writer.write(b"\x05\x02")
    await reader.readexactly(1)
    is_known = (await counted(), await counted()) == (USER.encode(), PASSWORD.encode())
    writer.write(b"\x01\x00" if is_known else b"\x01\x01")
    if not is_known or await reader.readexactly(4) != b"\x05\x01\x00\x03":
        return False
    await counted()
    await reader.readexactly(2)
    writer.write(b"\x05\x00\x00\x01" + bytes(6))
    return True


async def connect_greeting(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    is_known = head.startswith(b"CONNECT ") and b64encode(f"{USER}:{PASSWORD}".encode()) in head
    challenge = b'407 Who\r\nProxy-Authenticate: Basic realm="a"\r\nConnection: close\r\nContent-Length: 0'
    writer.write(b"HTTP/1.1 %b\r\n\r\n" % (b"200 OK" if is_known else challenge))
    return is_known
