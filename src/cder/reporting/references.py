"""The works that the methods paragraph cites."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    short: str
    full: str


CDER_SME = Reference(
    "Li, Sha & Wang",
    "Li, J., Sha, H., & Wang, S.-J. CDER-SME: A cross-device Event-RGB micro-expression dataset "
    "under multi-level stress induction.",
)
CASME2 = Reference(
    "Yan et al., 2014",
    "Yan, W.-J., Li, X., Wang, S.-J., Zhao, G., Liu, Y.-J., Chen, Y.-H., & Fu, X. (2014). CASME "
    "II: An improved spontaneous micro-expression database and the baseline evaluation. PLoS ONE, "
    "9(1), e86041.",
)
FACE_MESH = Reference(
    "Kartynnik et al., 2019",
    "Kartynnik, Y., Ablavatski, A., Grishchenko, I., & Grundmann, M. (2019). Real-time facial "
    "surface geometry from monocular video on mobile GPUs. arXiv:1907.06724.",
)
TVL1 = Reference(
    "Zach et al., 2007",
    "Zach, C., Pock, T., & Bischof, H. (2007). A duality based approach for realtime TV-L1 optical "
    "flow. Pattern Recognition (DAGM), 214–223.",
)
LBP_TOP = Reference(
    "Zhao & Pietikäinen, 2007",
    "Zhao, G., & Pietikäinen, M. (2007). Dynamic texture recognition using local binary patterns "
    "with an application to facial expressions. IEEE TPAMI, 29(6), 915–928.",
)
VOLTMETER = Reference(
    "Lin et al., 2022",
    "Lin, S., Ma, Y., Guo, Z., & Wen, B. (2022). DVS-Voltmeter: Stochastic process-based event "
    "simulator for dynamic vision sensors. ECCV.",
)
SNAKEMAKE = Reference(
    "Mölder et al., 2021",
    "Mölder, F., et al. (2021). Sustainable data analysis with Snakemake. F1000Research, 10, 33.",
)
OF_MODELS = dict.fromkeys(("etma", "fusion", "fusion_cmc"), CDER_SME) | {
    "lbp_top_svm": CASME2,
    "ststnet": Reference(
        "Liong et al., 2019",
        "Liong, S.-T., Gan, Y. S., See, J., Khor, H.-Q., & Huang, Y.-C. (2019). Shallow triple "
        "stream three-dimensional CNN (STSTNet) for micro-expression recognition. IEEE FG.",
    ),
    "mmnet": Reference(
        "Li et al., 2022",
        "Li, H., Sui, M., Zhu, Z., & Zhao, F. (2022). MMNet: Muscle motion-guided network for "
        "micro-expression recognition. IJCAI.",
    ),
    "bdcnn": Reference(
        "Chen et al., 2022",
        "Chen, B., et al. (2022). Block division convolutional network with implicit deep features "
        "augmentation for micro-expression recognition. IEEE Transactions on Multimedia.",
    ),
    "htnet": Reference(
        "Wang et al., 2024",
        "Wang, Z., Zhang, K., Luo, W., & Sankaranarayana, R. (2024). HTNet for micro-expression "
        "recognition. Neurocomputing, 602, 128196.",
    ),
}
