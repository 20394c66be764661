"""The published results of Levy, Goldberg and Dagan (2015).

The values are taken from lecture slides about the paper, from Princeton's course COS 584 (2021).
"""

from countbridge._training.spec import Method

Measure = tuple[str, str]  # (benchmark, metric)

MEASURES: tuple[Measure, ...] = (
    *((name, "spearman") for name in ("ws_sim", "ws_rel", "men", "mturk", "rw", "simlex")),
    *((name, metric) for name in ("google", "msr") for metric in ("cosadd", "cosmul")),
)


PAPER_BENCHMARKS = tuple(dict.fromkeys(name for name, _ in MEASURES))


def _from_thousandths(*thousandths: int) -> dict[Measure, float]:
    return {measure: value / 1000 for measure, value in zip(MEASURES, thousandths, strict=True)}


# Keyed by (method, window size). The scores in each row follow the order of MEASURES.
MAIN_SCORES: dict[tuple[Method, int], dict[Measure, float]] = {
    ("ppmi", 2): _from_thousandths(732, 699, 744, 654, 457, 382, 552, 677, 306, 535),
    ("svd", 2): _from_thousandths(772, 671, 777, 647, 508, 425, 554, 591, 408, 468),
    ("sgns", 2): _from_thousandths(789, 675, 773, 661, 449, 433, 676, 689, 617, 644),
    ("glove", 2): _from_thousandths(720, 605, 728, 606, 389, 388, 649, 666, 540, 591),
    ("ppmi", 5): _from_thousandths(732, 706, 738, 668, 442, 360, 518, 649, 277, 467),
    ("svd", 5): _from_thousandths(764, 679, 776, 639, 499, 416, 532, 569, 369, 424),
    ("sgns", 5): _from_thousandths(772, 690, 772, 663, 454, 403, 692, 714, 605, 645),
    ("glove", 5): _from_thousandths(745, 617, 746, 631, 416, 389, 700, 712, 541, 599),
    ("ppmi", 10): _from_thousandths(735, 701, 741, 663, 235, 336, 532, 605, 249, 353),
    ("svd", 10): _from_thousandths(766, 681, 770, 628, 312, 419, 526, 562, 356, 406),
    ("sgns", 10): _from_thousandths(794, 700, 775, 678, 281, 422, 694, 710, 520, 557),
    ("glove", 10): _from_thousandths(746, 643, 754, 616, 266, 375, 702, 712, 463, 519),
}
# Scores of models trained on a larger corpus than the one used for MAIN_SCORES.
LARGE_CORPUS_SCORES: dict[tuple[Method, int], dict[Measure, float]] = {
    ("sgns", 10): _from_thousandths(766, 681, 781, 689, 451, 414, 739, 758, 690, 729),
    ("glove", 10): _from_thousandths(678, 624, 752, 639, 361, 371, 732, 750, 628, 685),
}
# SVD's score averaged over benchmarks, keyed by (window size, exponent of the singular values).
EIG_SCORES = {
    (2, 0.0): 0.612,
    (2, 0.5): 0.611,
    (2, 1.0): 0.551,
    (5, 0.0): 0.616,
    (5, 0.5): 0.612,
    (5, 1.0): 0.534,
    (10, 0.0): 0.584,
    (10, 0.5): 0.567,
    (10, 1.0): 0.484,
}
