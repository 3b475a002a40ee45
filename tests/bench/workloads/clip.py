"""clip.py FILE FRAMES: writes a Y4M video of two textures that move over each other, with grain."""

import sys

import numpy as np

WIDTH, HEIGHT = 640, 360

random = np.random.default_rng(1)


def texture():
    """Noise with the spectrum of a natural image."""
    shape = (HEIGHT, WIDTH)
    frequency = np.hypot(np.fft.fftfreq(HEIGHT)[:, None], np.fft.rfftfreq(WIDTH)) + 0.005
    image = np.fft.irfft2(np.fft.rfft2(random.normal(size=shape)) / frequency**1.3, shape)
    return np.clip(128 + 40 * image / image.std(), 16, 230).astype(np.uint8)


back, front, outline = texture(), texture(), texture() > 150
with open(sys.argv[1], "wb") as clip:
    clip.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1 Ip C420\n".encode())
    for frame in range(int(sys.argv[2])):
        covered, cover = (np.roll(x, (frame, -3 * frame), (0, 1)) for x in (outline, front))
        luma = np.where(covered, cover, np.roll(back, 2 * frame, 1))
        grain = random.integers(0, 6, luma.shape, np.uint8)
        planes = (luma + grain, 96 + luma[::2, ::2] // 4, 160 - luma[::2, ::2] // 4)
        clip.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))
