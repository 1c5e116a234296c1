"""The sources that a methods paragraph may cite, under their citations in the text."""

REFERENCES = {
    "Barton & Lord, 1981": (
        "Barton, M. A., & Lord, F. M. (1981). An upper asymptote for the three-parameter logistic "
        "item-response model (Research Report 81-20). Educational Testing Service."
    ),
    "Birnbaum, 1968": (
        "Birnbaum, A. (1968). Some latent trait models and their use in inferring an examinee's "
        "ability. In F. M. Lord & M. R. Novick, Statistical theories of mental test scores "
        "(pp. 397-479). Addison-Wesley."
    ),
    "Bock & Aitkin, 1981": (
        "Bock, R. D., & Aitkin, M. (1981). Marginal maximum likelihood estimation of item "
        "parameters: Application of an EM algorithm. Psychometrika, 46(4), 443-459."
    ),
    "Bock & Mislevy, 1982": (
        "Bock, R. D., & Mislevy, R. J. (1982). Adaptive EAP estimation of ability in a "
        "microcomputer environment. Applied Psychological Measurement, 6(4), 431-444."
    ),
    "Efron, 2004": (
        "Efron, B. (2004). Large-scale simultaneous hypothesis testing: The choice of a null "
        "hypothesis. Journal of the American Statistical Association, 99(465), 96-104."
    ),
    "Filonczuk & Cheng, 2025": (
        "Filonczuk, A., & Cheng, Y. (2025). Robust estimation of the latent trait in graded "
        "response models. Behavior Research Methods, 57(1), 55. doi:10.3758/s13428-024-02574-2"
    ),
    "Jia et al., 2019": (
        "Jia, B., Zhang, X., & Zhu, Z. (2019). A short note on aberrant responses bias in item "
        "response theory. Frontiers in Psychology, 10, 43. doi:10.3389/fpsyg.2019.00043"
    ),
    "Jian et al., 2021": (
        "Jian, X., Dai, B., & Deng, Y. (2021). The robust estimation of examinee ability based on "
        "the four-parameter logistic model when guessing and carelessness responses exist. "
        "PLoS ONE, 16(4), e0250268. doi:10.1371/journal.pone.0250268"
    ),
    "Masters, 1982": (
        "Masters, G. N. (1982). A Rasch model for partial credit scoring. Psychometrika, 47(2), "
        "149-174."
    ),
    "Meade & Craig, 2012": (
        "Meade, A. W., & Craig, S. B. (2012). Identifying careless responses in survey data. "
        "Psychological Methods, 17(3), 437-455."
    ),
    "Muraki, 1992": (
        "Muraki, E. (1992). A generalized partial credit model: Application of an EM algorithm. "
        "Applied Psychological Measurement, 16(2), 159-176."
    ),
    "Rasch, 1960": (
        "Rasch, G. (1960). Probabilistic models for some intelligence and attainment tests. "
        "Danish Institute for Educational Research."
    ),
    "Samejima, 1969": (
        "Samejima, F. (1969). Estimation of latent ability using a response pattern of graded "
        "scores. Psychometrika Monograph Supplement, No. 17."
    ),
    "Schuster & Yuan, 2011": (
        "Schuster, C., & Yuan, K.-H. (2011). Robust estimation of latent ability in item response "
        "models. Journal of Educational and Behavioral Statistics, 36(6), 720-735."
    ),
    "Sinharay, 2016": (
        "Sinharay, S. (2016). Asymptotically correct standardization of person-fit statistics "
        "beyond dichotomous items. Psychometrika, 81(4), 992-1013."
    ),
    "Sinharay, 2017": (
        "Sinharay, S. (2017). Detection of item preknowledge using likelihood ratio test and score "
        "test. Journal of Educational and Behavioral Statistics, 42(1), 46-68."
    ),
    "Snijders, 2001": (
        "Snijders, T. A. B. (2001). Asymptotic null distribution of person fit statistics with "
        "estimated person parameter. Psychometrika, 66(3), 331-342."
    ),
    "van der Linden, 2006": (
        "van der Linden, W. J. (2006). A lognormal model for response times on test items. "
        "Journal of Educational and Behavioral Statistics, 31(2), 181-204."
    ),
    "van der Linden & Sotaridona, 2006": (
        "van der Linden, W. J., & Sotaridona, L. (2006). Detecting answer copying when the regular "
        "response process follows a known response model. Journal of Educational and Behavioral "
        "Statistics, 31(3), 283-304."
    ),
    "Warm, 1989": (
        "Warm, T. A. (1989). Weighted likelihood estimation of ability in item response theory. "
        "Psychometrika, 54(3), 427-450."
    ),
}
