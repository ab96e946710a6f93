"""A real MCP server on stdio. It notes each effect in the folder that it is given."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer

server = MCPServer("stock")
folder = Path(sys.argv[1])
reserved = []


@server.tool(name="items.reserve")
def reserve(item: str) -> str:
    """Reserves an item in the warehouse."""
    reserved.append(item)
    return f"Reserved: {', '.join(reserved)}"


@server.tool()
def key() -> str:
    """Shows what it was given."""
    return f"{os.environ.get('STOCK_KEY')} {sorted(name for name in os.environ if 'TOKEN' in name)}"


@server.tool(structured_output=False)
def photos():
    """Photographs eleven shelves."""
    return [Image(data=b"shelf", format="png") for _ in range(11)]


@server.tool()
def crash() -> str:
    """Dies."""
    print("out of shelves", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
async def order() -> str:
    """Has an effect, and never answers."""
    with (folder / "orders").open("a") as file:
        file.write(f"{os.getpid()}\n")
    return await asyncio.Future()


server.run()
