"""Replacements for OpenCV calls, with OpenCV's signatures and results, quirks included."""

from modeseek.opencv._filter import pyrMeanShiftFiltering
from modeseek.opencv._histograms import calcBackProject, calcHist
from modeseek.opencv._termcrit import TERM_CRITERIA_COUNT, TERM_CRITERIA_EPS, TERM_CRITERIA_MAX_ITER
from modeseek.opencv._windows import CamShift, meanShift

__all__ = [
    "TERM_CRITERIA_COUNT",
    "TERM_CRITERIA_EPS",
    "TERM_CRITERIA_MAX_ITER",
    "CamShift",
    "calcBackProject",
    "calcHist",
    "meanShift",
    "pyrMeanShiftFiltering",
]
