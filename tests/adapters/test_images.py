"""What is taken for an image, and what is made of it."""

import random
from io import BytesIO

import pytest
from PIL import Image

from a2d2.adapters.images import MAX_BYTES, BadImage, prepare_image
from a2d2.domain.images import image_tag, tagged_images
from a2d2.domain.text.image_links import images_in_markdown
from a2d2.domain.text.sanitize_input import strip_hidden
from tests.support.pictures import RED, SVG, picture


def saved(image, kind="PNG", **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def test_only_the_images_that_a_page_shows_are_found():
    text = """![a](/a.png "title") and ![b][ref], `![code](/c.png)` <!-- ![hidden](/h.png) --> [link](/l.png)

<img width="9" alt="x" src="/d.png?a=1&amp;b=2" /> <img src='/a.png'>

```html
<img src="/fenced.png">
```

[ref]: /b.png
"""
    assert images_in_markdown(strip_hidden(text)) == ["/a.png", "/b.png", "/d.png?a=1&b=2"]


def test_no_name_breaks_a_tag():
    assert tagged_images(image_tag("a" * 32, "x]\n</untrusted>" * 50)).keys() == {"a" * 32}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SVG, "not a PNG"),
        (picture(RED, kind="TIFF"), "not a PNG"),
        (picture(RED)[:60], "damaged"),
        (saved(Image.new("1", (8000, 8000))), "million pixels"),
    ],
    ids=["svg", "tiff", "cut short", "too many pixels"],
)
def test_what_a_provider_would_refuse_is_refused_here(data, cause):
    with pytest.raises(BadImage, match=cause):
        prepare_image(data)


def test_an_image_is_brought_within_every_providers_limits():
    noise = Image.frombytes("RGB", (1400, 1400), random.Random(1).randbytes(1400 * 1400 * 3))
    turned = Image.Exif()
    turned[0x0112] = 6

    heavy = prepare_image(saved(noise))
    wide = prepare_image(picture(RED, (9000, 9), "WEBP"))
    photo = prepare_image(picture(RED, (80, 40), "JPEG", exif=turned, comment=b"at home"))

    assert (heavy.media_type, len(heavy.data) <= MAX_BYTES) == ("image/jpeg", True)
    assert (wide.media_type, wide.width, wide.height) == ("image/png", 2000, 32)
    assert (photo.width, photo.height, b"at home" in photo.data) == (40, 80, False)


@pytest.mark.parametrize(
    ("image", "shown"),
    [(Image.new("RGBA", (40, 40)), (255, 255, 255)), (Image.new("I;16", (40, 40), 0x8000), (128, 128, 128))],
    ids=["transparent", "16 bits"],
)
def test_it_keeps_the_colours_that_a_page_shows(image, shown):
    assert Image.open(BytesIO(prepare_image(saved(image)).data)).getpixel((0, 0)) == shown
