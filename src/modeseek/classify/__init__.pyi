from ._classify import PixelFit as PixelFit
from ._classify import classify_pixels as classify_pixels
from ._classify import fit_pixels as fit_pixels
