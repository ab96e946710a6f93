"""Image files, each known by its colour."""

from io import BytesIO

from PIL import Image

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def picture(colour, size=(64, 48), kind="PNG", **options):
    Image.new("RGB", size, colour).save(file := BytesIO(), kind, **options)
    return file.getvalue()


def colours(request):
    return [image.colour for image in request.images]
