# Times one R peer: Rscript peers.R NAME FOLDER. Exits with 3 if its package is absent.
args <- commandArgs(TRUE)
read <- function(name) {
  path <- file.path(args[2], paste0(name, ".txt"))
  drop(matrix(scan(path, quiet = TRUE), nrow = length(readLines(path)), byrow = TRUE))
}
need <- function(package) if (!require(package, character.only = TRUE, quietly = TRUE)) quit(status = 3)

run <- switch(args[1],
  r_coxph = {
    need("survival")
    X <- read("X"); y <- Surv(read("time"), read("event")); control <- coxph.control()
    function() vapply(seq_len(ncol(X)), function(j) {
      coxph.fit(X[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL,
                resid = FALSE)$coefficients
    }, 0)
  },
  r_knockoff = {
    need("knockoff")
    Sigma <- read("Sigma")
    function() create.solve_sdp(Sigma)
  },
  r_glmnet_logistic = {
    need("glmnet")
    X <- read("X"); y <- read("y"); lambdas <- read("lambdas")
    function() {
      fit <- cv.glmnet(X, y, family = "binomial", lambda = lambdas, nfolds = 10)$glmnet.fit
      cbind(fit$a0, t(as.matrix(fit$beta)))
    }
  },
  r_glmnet_ridge = {
    need("glmnet"); need("survival")
    X <- read("X"); y <- Surv(read("time") + 0.001, read("event"))  # glmnet refuses a time of 0
    function() cv.glmnet(X, y, family = "cox", alpha = 0, standardize = FALSE, nfolds = 10)$lambda.min
  }
)

times <- c()
while (length(times) < 5 && sum(times) < 3) {
  times <- c(times, sum(system.time(answer <- suppressWarnings(run()))[1:2]))
}
write.table(answer, file.path(args[2], "answer.txt"), row.names = FALSE, col.names = FALSE)
cat("\n", min(times), "\n", sep = "")
