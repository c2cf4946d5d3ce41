"""Tables II and III of the MCNO paper, arXiv:2510.05620. Its FNO is the 2020 model."""

from mcno.harness.records import Row

GRIDS = {"burgers": (256, 512, 1024, 2048, 4096, 8192), "kdv": (128, 256, 512, 1024)}
ERRORS: dict[str, dict[str, tuple[float, ...]]] = {
    "burgers": {
        "gno": (0.0555, 0.0594, 0.0651, 0.0663, 0.0666, 0.0699),
        "lno": (0.0212, 0.0221, 0.0217, 0.0219, 0.0200, 0.0189),
        "mgno": (0.0243, 0.0355, 0.0374, 0.0360, 0.0364, 0.0364),
        "wno": (0.0546, 0.0213, 0.0077, 0.0043, 0.0027, 0.0012),
        "fno-2020": (0.0183, 0.0182, 0.0180, 0.0177, 0.0172, 0.0168),
        "mcno": (0.0064, 0.0067, 0.0062, 0.0069, 0.0071, 0.0065),
        "mwt-leg": (0.0027, 0.0026, 0.0023, 0.0024, 0.0025, 0.0023),
    },
    "kdv": {
        "gno": (0.0760, 0.0695, 0.0699, 0.0721),
        "lno": (0.0557, 0.0414, 0.0425, 0.0447),
        "mgno": (0.1515, 0.1355, 0.1345, 0.1363),
        "fno-2020": (0.0126, 0.0125, 0.0122, 0.0133),
        "mcno": (0.0070, 0.0079, 0.0088, 0.0081),
        "mwt-leg": (0.0036, 0.0042, 0.0042, 0.0040),
    },
}
SECONDS = {  # an epoch on a V100, on the coarsest and the finest grid
    "burgers": {"wno": (2.45, 3.10), "fno-2020": (0.44, 1.56), "mcno": (0.40, 1.32), "mwt-leg": (3.70, 7.10)},
    "kdv": {"fno-2020": (0.48, 0.50), "mcno": (0.36, 0.49), "mwt-leg": (3.24, 4.96)},
}


def _grids(row: Row) -> tuple[int, ...]:
    as_published = (row.protocol, row.task, row.own, row.sweep_key) == ("paper", "final", True, None)
    return GRIDS.get(row.dataset, ()) if as_published and not row.namesake else ()


def published_error(row: Row) -> str:
    errors = dict(zip(_grids(row), ERRORS.get(row.dataset, {}).get(row.model, ()), strict=False))
    return f"{errors[row.resolution]:.4f}" if row.resolution in errors else ""


def published_seconds(row: Row) -> str:
    ends = _grids(row)[:1] + _grids(row)[-1:]
    seconds = dict(zip(ends, SECONDS.get(row.dataset, {}).get(row.model, ()), strict=False))
    return f"{seconds[row.resolution]:.2f}" if row.resolution in seconds else ""


def published_caveat(dataset: str) -> str:
    linear = " The published KdV problem is nearly linear." if dataset == "kdv" else ""
    return (
        "In parentheses, the figures published in arXiv:2510.05620: they come from other draws of the data, "
        f"and their times from a V100.{linear}"
    )
