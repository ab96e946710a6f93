"""One form of diff, whichever repository it comes from."""

DIFF = ("-c", "core.quotePath=false", "diff-tree", "-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv")
MAX_DIFF_BYTES = 5_000_000


def diff_text(data: bytes) -> str:
    note = f"\n[The diff is cut at {MAX_DIFF_BYTES // 1_000_000} MB.]\n" if len(data) > MAX_DIFF_BYTES else ""
    return data[:MAX_DIFF_BYTES].decode(errors="replace") + note
