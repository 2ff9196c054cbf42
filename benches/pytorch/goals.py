"""The goals that are speeds: the shorter of PyTorch's two times, divided by ours. The others are in the Rust rows."""

# For each group of rows: its title, and the least mean speed and least speed of any row, if it has such goals. In that
# mean, a row counts as 1 at most.
GROUPS: dict[str, tuple[str, tuple[float, float] | None]] = {
    "workloads": ("Formulas from applications", (0.7, 0.5)),
    "workloads with targets": ("Formulas and functions that kernels were tuned for", None),
    "held out": ("Formulas that were kept out of the tuning", (0.7, 0.4)),
    "rows": ("Softmax and normalisations", (0.85, 0.7)),
    "held-out rows": ("Formulas with reductions, kept out of the tuning", (0.7, 0.4)),
    "detection": ("Detectors' output stages, NMS with labels, and masks", None),
    "images": ("Resizing, sampling and RoIAlign", None),
    "boxes": ("Overlaps of boxes, and NMS", None),
    "targets": ("Single operations", None),
    "functions": ("Other functions of one operand", None),
    "indexing": ("Indices and joins", None),
    "reductions": ("Reductions and sorts", None),
    "scans": ("Scans, scatters, random numbers and padding", None),
    "sweep": ("Other sizes, layouts and data", None),
}

SPEEDS = {
    "YOLO validation": 10,
    "mask IoU, bool": 3,
    "mask IoU, f32": 3,
    "sort of 2^24": 0.6,
    "image: letterbox 32 frames of 1080p": 0.7,
    "image: antialias 32 frames to 224": 2,
    "image: 300 masks from 160 to 640": 0.5,
    "image: rotate [32,3,640,640]": 0.6,
    "image: RoIAlign, ratio 2": 0.7,
    "image: RoIAlign, adaptive": 0.7,
    "scan: cumsum of rows": 0.5,
    "scan: cumsum of columns": 2,
    "scan: cumsum of all": 0.4,
    "scan: cumsum of all, i32": 1,
    "scan: cumsum of [32, 128256]": 1,
    "scatter: add rows of 768, some popular": 3,
    "scatter: add 2^24 into 2^20": 2,
    "scatter: histogram of bytes": 2,
    "random: uniform": 0.5,
    "random: normal": 0.4,
    "random: dropout": 0.7,
    "pad: zeros by one": 1.3,
}

# The most milliseconds for a row's first use: to compile a formula's kernels, or for the rows that time just that.
COMPILE_MS = 150
FIRST_USE_MS = {
    **{f"first use of {name}": 100 for name in ("add f32", "div f32", "pow f32", "floor_div f32", "add f64", "mul f64")},
    **{f"first use of {name}": 400 for name in ("iou", "iof", "giou", "diou", "ciou")},
}

# A float sum whose every result is in doubt may take this many times as long as one of ordinary data.
DOUBT_SLOWDOWN = 10
