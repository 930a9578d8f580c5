from ._features import FeatureTracks as FeatureTracks
from ._objects import moving_objects as moving_objects
