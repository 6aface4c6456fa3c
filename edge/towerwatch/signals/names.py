"""The 100 features of a window, in the order in which models take them."""

BANDS_HZ = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
"""Each band includes its lower edge only."""

REGIONS = {
    "frontal": ("Fp", "AF", "F"),
    "central": ("FC", "C"),
    "parietal": ("CP", "P"),
    "occipital": ("PO", "O"),
}
"""The rows of the 10-10 system that make up each region."""

PAIRS = (("F4", "F3"), ("C4", "C3"), ("P4", "P3"), ("O2", "O1"))
ASYMMETRY_BANDS = ("theta", "alpha", "beta")

EEG_FEATURES = (
    *(f"eeg_abs_{band}" for band in BANDS_HZ),
    *(f"eeg_rel_{band}" for band in BANDS_HZ),
    "eeg_ratio_theta_alpha",
    "eeg_ratio_theta_beta",
    "eeg_ratio_alpha_beta",
    "eeg_ratio_slow_beta",
    *(f"eeg_{region}_{band}" for region in REGIONS for band in BANDS_HZ),
    *(f"eeg_asym_{right}_{left}_{band}".lower() for right, left in PAIRS for band in ASYMMETRY_BANDS),
    *(f"eeg_{region}_ratio_slow_beta" for region in REGIONS),
    "eeg_total_power",
    "eeg_spectral_entropy",
    "eeg_peak_alpha_hz",
)

EYE_GROUPS = {
    "pupil": (
        "mean_mm",
        "sd_mm",
        "median_mm",
        "p5_mm",
        "p95_mm",
        "iqr_mm",
        "cv",
        "slope_mm_s",
        "unrest_mm_s",
        "difference_mm",
    ),
    "gaze": (
        "azimuth_mean_deg",
        "elevation_mean_deg",
        "azimuth_sd_deg",
        "elevation_sd_deg",
        "azimuth_range_deg",
        "elevation_range_deg",
        "dispersion_deg",
        "area_deg2",
        "correlation",
        "entropy_bits",
    ),
    "velocity": (
        "mean_deg_s",
        "sd_deg_s",
        "median_deg_s",
        "p90_deg_s",
        "max_deg_s",
        "horizontal_deg_s",
        "vertical_deg_s",
    ),
    "fixation": ("count", "rate_hz", "total_s", "mean_s", "sd_s", "median_s", "max_s", "drift_deg_s"),
    "transition": ("mean_deg", "sd_deg", "max_deg", "total_deg"),
    "saccade": ("rate_hz", "amplitude_deg", "peak_deg_s", "duration_s"),
    "blink": ("rate_hz", "duration_s", "fraction"),
    "tracking": ("lost_fraction",),
}
EYE_FEATURES = tuple(f"eye_{group}_{name}" for group, names in EYE_GROUPS.items() for name in names)

FEATURE_NAMES = EEG_FEATURES + EYE_FEATURES
EEG_COLUMNS = slice(0, len(EEG_FEATURES))
EYE_COLUMNS = slice(len(EEG_FEATURES), len(FEATURE_NAMES))
