"""The figures as printed, in per cent right unless named otherwise.

V. Manian, R. Vásquez and P. Katiyar, "Texture classification using logical operators", 2000.
M. Unser, "Local linear transforms for texture measurements", 1986.
"""

# By Brodatz number: the figure, the normalisation and the classifier.
MANIAN_III = {
    94: (100, 4, "knn"), 101: (97, 4, "knn"), 36: (100, 4, "knn"), 84: (72, 4, "knn"),
    56: (98, 4, "euclidean"), 22: (100, 4, "euclidean"), 28: (100, 4, "euclidean"), 9: (100, 4, "euclidean"),
    37: (100, 4, "euclidean"), 4: (100, 4, "euclidean"), 57: (100, 4, "euclidean"), 50: (100, 4, "euclidean"),
    20: (100, 4, "euclidean"), 6: (100, 4, "euclidean"), 105: (100, 4, "euclidean"), 24: (100, 4, "euclidean"),
    68: (100, 4, "euclidean"), 77: (100, 2, "euclidean"), 16: (100, 2, "euclidean"), 15: (89, 2, "euclidean"),
    90: (100, 4, "euclidean"), 74: (73, 4, "euclidean"), 93: (100, 4, "euclidean"), 34: (100, 4, "euclidean"),
    65: (84, 4, "euclidean"), 53: (100, 4, "euclidean"), 82: (86, 0, "euclidean"), 52: (81, 0, "euclidean"),
    19: (97, 0, "euclidean"), 78: (95, 4, "euclidean"), 103: (100, 4, "euclidean"), 12: (100, 4, "euclidean"),
    79: (92, 4, "euclidean"),
}  # fmt: skip

MANIAN_IV_METHODS = "Logical", "Co-occurrence", "Fourier", "Wavelet", "Laws", "Gabor"
MANIAN_IV = {
    (94, 101, 36, 84, 103, 56): (93, 67, 54, 63, 52, 62),
    (28, 20, 9, 38, 50, 57): (96, 84, 75, 62, 84, 70),
    (90, 74, 93, 34, 65, 53): (88, 64, 56, 62, 47, 67),
    (105, 79, 82, 52, 19, 78): (89, 59, 54, 53, 46, 55),
    (28, 9, 57, 24, 4, 38): (99, 67, 56, 65, 77, 63),
    (103, 105, 12, 78, 79, 82): (90, 77, 56, 58, 58, 59),
}
MANIAN_IV_MEANS = 93, 70, 59, 61, 61, 63

MANIAN_V_CLASSIFIERS = "knn", "euclidean", "leave-one-out", "bayes", "mahalanobis"
MANIAN_V = {
    (94, 101, 36, 84, 103, 56): (93, 93, 92, 71, 82),
    (22, 28, 9, 38, 4, 57): (99, 100, 100, 79, 88),
    (28, 20, 9, 38, 50, 57): (96, 99, 96, 84, 96),
    (6, 105, 24, 19, 68, 16): (97, 98, 98, 71, 72),
    (77, 4, 16, 15, 24, 9): (94, 97, 96, 75, 82),
    (90, 74, 93, 34, 65, 53): (88, 93, 87, 74, 79),
    (105, 79, 82, 52, 19, 78): (89, 91, 83, 75, 83),
    (28, 9, 57, 24, 4, 38): (99, 99, 97, 80, 86),
    (103, 105, 12, 78, 79, 82): (90, 95, 93, 92, 93),
}
MANIAN_V_MEANS = 94, 96, 94, 78, 85

# How many textures score within each range. The last is printed as "< 84", and counts an 84.
MANIAN_VII = {(100, 100): 22, (95, 99): 4, (90, 94): 1, (85, 89): 2, (0, 84): 4}

# By texture and 3x3 transform: the entropy, its efficiency, the energy criterion and its efficiency.
UNSER_1 = {
    "A": {
        "identity": (2.197, 0, 40.298, 0), "dct": (1.598, 91.738, 94.541, 90.856),
        "dest": (1.676, 79.811, 89.035, 81.633), "dst": (1.553, 98.559, 99.491, 99.148), "klt": (1.544, 100, 100, 100),
    },
    "B": {
        "identity": (2.197, 0, 49.994, 0), "dct": (1.805, 90.840, 94.878, 89.758),
        "dest": (1.851, 80.182, 90.221, 80.444), "dst": (1.779, 97.009, 98.481, 96.963), "klt": (1.766, 100, 100, 100),
    },
    "C": {
        "identity": (2.197, 0, 56.634, 0), "dct": (1.904, 94.730, 97.690, 94.687),
        "dest": (1.951, 79.657, 90.347, 77.724), "dst": (1.893, 98.441, 99.209, 98.176), "klt": (1.888, 100, 100, 100),
    },
}  # fmt: skip

# From here on, each entry is for tiles of these sides.
UNSER_TILES_PX = 16, 32, 64

# By the neighbourhood's side, which is also the table's number.
UNSER_2_TO_5: dict[int, dict[str, tuple[float, ...]]] = {
    2: {"dht": (81.86, 94.85, 99.49)},
    3: {
        "dst": (88.66, 98.26, 100), "dct": (88.58, 98.18, 100), "laws": (88.45, 98.18, 100),
        "droft": (88.41, 98.18, 100),
    },
    4: {
        "dreft": (90.78, 99.07, 100), "droft": (90.61, 98.74, 100), "dst": (90.56, 98.77, 100),
        "dct": (90.41, 98.96, 100), "dest": (90.30, 98.93, 100),
    },
    5: {
        "dst": (92.03, 99.63, 100), "dct": (91.96, 99.59, 100), "dreft": (91.94, 99.63, 100),
        "droft": (91.93, 99.59, 100), "dest": (91.78, 99.56, 100), "laws": (91.45, 99.48, 100),
    },
}  # fmt: skip

# How many of each texture's 225 tiles are right, by the side of the sine transform.
UNSER_6 = {
    2: (225, 217, 219, 225, 215, 213, 225, 225, 219, 184, 199, 195),
    3: (225, 224, 223, 225, 225, 218, 225, 225, 225, 200, 225, 213),
    4: (225, 224, 225, 225, 225, 223, 225, 225, 224, 205, 225, 216),
}
UNSER_7 = {
    (2,): (81.86, 94.85, 99.49),
    (2, 3): (86.17, 98.33, 100),
    (2, 4): (84.23, 98.04, 100),
    (2, 3, 4): (87.63, 99.19, 100),
}
UNSER_8 = {2: (81.93, 96.04, 99.49), 3: (89.65, 99.37, 100)}
UNSER_9 = {1: (88.82, 97.74, 99.83), 2: (91.19, 99.63, 100)}
