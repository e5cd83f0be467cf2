"""Changes of sign between frames. Apart from `space`, which `facemark --help` loads."""

import numpy as np

LPS_RAS_FLIP = np.array([-1.0, -1.0, 1.0])  # times a point in either frame gives it in the other
MIRROR_X = np.array([-1, 1, 1], np.int8)  # small integers leave a float32 array float32
