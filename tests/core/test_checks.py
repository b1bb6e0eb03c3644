import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import hdteach as hd


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_step_that_kept_no_genes_is_named_as_the_cause():
    data = hd.simulate.noise(30, 20, random_state=0)
    with pytest.raises(ValueError, match="earlier step keep no genes"):
        make_pipeline(hd.FDRFilter(1e-9), hd.LDA()).fit(data.X, data.y)


def test_a_table_or_an_array_in_place_of_a_name_is_explained():
    data = hd.simulate.survival(30, 5, random_state=0)
    with pytest.raises(ValueError, match="covariates names columns of X"):
        hd.RidgeCox(covariates=data.X[["x1"]]).fit(data.X, data.y)
    with pytest.raises(ValueError, match="must be one of"):
        hd.make_knockoffs(data.X, s=np.full(5, 0.5))


def test_covariates_of_a_table_may_be_given_by_number():
    data = hd.simulate.survival(40, 5, random_state=0)
    by_name, by_number = (hd.RidgeCox(9.0, [c]).fit(data.X, data.y).coef_ for c in ["x1", 1])
    assert np.array_equal(by_name, by_number)
    with pytest.raises(ValueError, match="covariates 5 are not columns"):
        hd.RidgeCox(9.0, [5]).fit(data.X, data.y)


def test_a_warning_points_at_the_users_line():
    with pytest.warns(UserWarning, match="allow only") as caught:
        make_pipeline(hd.PCA(9)).fit(np.eye(4))
    assert caught[0].filename == __file__
