# Writes this folder: simulated answers, the item tables that R mirt and TAM fit to them, and those
# programs' own scores. Run `Rscript make.R` here.
suppressMessages({library(mirt); library(TAM)})
set.seed(1)
n <- 250
theta <- rnorm(n, sd = 1.5)
b <- seq(-1.2, 1.2, length.out = 6)
right <- sapply(b, function(b) rbinom(n, 1, 0.1 + 0.9 * plogis(1.2 * (theta - b))))
rated <- sapply(b / 2, function(b) findInterval(theta - b + rlogis(n), c(-1.6, 0.2, 1.5)))
colnames(right) <- paste0("x", 1:6)
colnames(rated) <- paste0("y", 1:6)
write.csv(cbind(id = 1:n, right, rated), "answers.csv", row.names = FALSE, quote = FALSE)

kept <- 1:20
scores <- list()
sums <- list()
from_mirt <- function(name, answers, itemtype, thresholds = TRUE) {
  fit <- mirt(answers, 1, itemtype, verbose = FALSE, TOL = 1e-6, quadpts = 121,
              technical = list(NCYCLES = 5000, theta_lim = c(-10, 10)))
  write.csv(coef(fit, simplify = TRUE)$items, paste0("mirt_", name, ".csv"))
  if (thresholds)
    write.csv(coef(fit, simplify = TRUE, IRTpars = TRUE)$items, paste0("mirt_", name, "_irt.csv"))
  eap <- fscores(fit, quadpts = 201, theta_lim = c(-10, 10))
  scores[[paste0("mirt_", name)]] <<- eap[kept]
  table <- fscores(fit, "EAPsum", full.scores = FALSE, quadpts = 201, theta_lim = c(-10, 10),
                   verbose = FALSE)
  sums[[name]] <<- data.frame(table = paste0("mirt_", name), sum = table$Sum.Scores,
                              theta = table$F1, se = table$SE_F1, sd = sqrt(c(coef(fit, simplify = TRUE)$cov)))
  invisible(fit)
}
capture.output(coef(from_mirt("rasch", right, "Rasch"), simplify = TRUE), file = "mirt_rasch_printed.txt")
from_mirt("pcm", rated, "Rasch")
from_mirt("rsm", rated, "rsm", thresholds = FALSE)
from_mirt("grsm", rated, "grsm", thresholds = FALSE)
from_mirt("gpcmirt", rated, "gpcmIRT", thresholds = FALSE)
from_mirt("mixed", cbind(right, rated), rep(c("2PL", "graded", "gpcm"), c(6, 3, 3)))
from_mirt("grsm_mixed", cbind(right, rated), rep(c("2PL", "grsm", "graded"), c(6, 3, 3)), thresholds = FALSE)

# Models that robirt does not have.
for (itemtype in c("5PL", "CLL", "ULL", "nominal", "ggum", "monopoly", "spline")) try({
  answers <- if (itemtype == "nominal") rated else right
  fit <- mirt(answers, 1, itemtype, verbose = FALSE, technical = list(NCYCLES = 20, warn = FALSE, message = FALSE))
  write.csv(coef(fit, simplify = TRUE)$items, paste0("other_", tolower(itemtype), ".csv"))
})

control <- list(nodes = seq(-10, 10, length.out = 121), progress = FALSE, conv = 1e-6, convD = 1e-6, maxiter = 3000)
from_tam <- function(name, fit) {
  write.csv(fit$item, paste0("tam_", name, ".csv"))
  if (!is.null(fit$item_irt)) write.csv(fit$item_irt, paste0("tam_", name, "_irt.csv"))
  scores[[paste0("tam_", name)]] <<- fit$person$EAP[kept]
}
from_tam("rasch", tam.mml(right, control = control))
from_tam("pcm", tam.mml(rated, control = control))
from_tam("rsm", tam.mml(rated, irtmodel = "RSM", control = control))
from_tam("centred", tam.mml(rated, constraint = "items", irtmodel = "PCM2", control = control))
from_tam("gpcm", tam.mml.2pl(cbind(right, rated), irtmodel = "GPCM", control = control))
from_tam("3pl", tam.mml.3pl(right, guess = rep(0.1, 6), control = control))

write.csv(round(data.frame(scores), 5), "eap.csv", row.names = FALSE, quote = FALSE)
sums <- do.call(rbind, sums)
sums[3:5] <- round(sums[3:5], 6)
write.csv(sums, "eap_sum.csv", row.names = FALSE, quote = FALSE)
writeLines(c(R.version.string, paste("mirt", packageVersion("mirt")), paste("TAM", packageVersion("TAM"))), "versions.txt")
