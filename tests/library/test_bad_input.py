"""Each mistake is refused with a message that names the argument and the cause."""

import numpy as np
import pytest
from scipy import sparse

import cetutor as ct

from .plain import constant_policy

MDP = ct.chain_walk(6, (3,))
UNIFORM, LEFT = MDP.uniform_policy(), constant_policy(6, 0.0)
PHI = ct.rbf_features(6, 3)
PSI = ct.action_features(PHI)
POLICIES = ct.SoftmaxPolicies(PSI)
PATH = MDP.sample_path(UNIFORM, 500)
LEFT_PATH = MDP.sample_path(LEFT, 50, start=0)
P = MDP.transitions.toarray().reshape(6, 2, 6)
R = np.zeros((6, 2))
SPLIT = np.repeat(np.eye(2), 3, axis=0)
RARE = ct.SamplePath([0] * 2001, [1] * 2000, [1] * 2000, [[0.99, 0.01]])


def bowl(x):
    return -(x**2).sum(axis=1)


def search(*args, **settings):
    return ct.policy_search(*(args or (PATH, PHI, POLICIES)), **settings)


def literal(objective, r):
    return ct.sa_ce(objective, [0, 0], 1, r=r, normalise_weights=False)


MISTAKES = {
    r"targets has shape.*policies\(w\)": lambda: ct.predict(PATH, PHI, np.zeros(6)),
    "transitions has shape.*transpose": lambda: ct.MDP(P.transpose(1, 0, 2), R, 0.9),
    "transitions from state 0 under action 0 sum to 2": lambda: ct.MDP(2 * P, R, 0.9),
    "transitions has a negative": lambda: ct.MDP(2 * P - P[:, ::-1], R, 0.9),
    r"transitions\[0, 0, 0\] is nan": lambda: ct.MDP(P * np.nan, R, 0.9),
    "transitions must be a rectangular": lambda: ct.MDP([[[1]], [[1, 0]]], R, 0.9),
    "transitions has shape.*if sparse": lambda: ct.MDP(sparse.eye_array(7, 6), R, 0.9),
    "rewards has shape.*swapped": lambda: ct.MDP(P, R.T, 0.9),
    "rewards needs 6 states": lambda: ct.MDP(P, np.zeros((5, 2, 5)), 0.9),
    "rewards holds NaN": lambda: ct.MDP(P, sparse.csr_array(np.full((12, 6), np.nan)), 0.9),
    r"discount is 1; .*\[0, 1\)": lambda: ct.MDP(P, R, 1),
    "discount must be a number": lambda: ct.MDP(P, R, "0.9"),
    r"goals\[0\] is 100, outside the 50 states": lambda: ct.chain_walk(50),
    "n_states is 1000000000": lambda: ct.chain_walk(10**9),
    "policy has shape.*swapped": lambda: MDP.value(UNIFORM.T),
    r"policy\[0\] sums to 2": lambda: MDP.value(2 * UNIFORM),
    r"policy\[0, 1\] is negative": lambda: MDP.value(constant_policy(6, -1)),
    "never reach each other.*A1": lambda: ct.chain_walk(6, 3, slip=0).stationary(SPLIT),
    "n_steps is 10000000000": lambda: MDP.sample_path(UNIFORM, 10**10),
    "n_steps is 2.5": lambda: MDP.sample_path(UNIFORM, 2.5),
    "start is 6": lambda: MDP.sample_path(UNIFORM, 5, start=6),
    "rng must be": lambda: MDP.sample_path(UNIFORM, 5, rng="seven"),
    r"states\[1\] is 6, outside": lambda: ct.SamplePath([1, 6], [0], [0], UNIFORM),
    r"actions\[0\] is -1": lambda: ct.SamplePath([1, 2], [-1], [0], UNIFORM),
    r"states\[0\] is 0.5": lambda: ct.SamplePath([0.5, 1], [0], [0], UNIFORM),
    r"rewards\[0\] is nan": lambda: ct.SamplePath([0, 1], [0], [None], UNIFORM),
    "actions must hold real numbers": lambda: ct.SamplePath([0, 1], ["L"], [0], UNIFORM),
    r"N \+ 1 states": lambda: ct.SamplePath([0, 1], [0, 0], [0, 0], UNIFORM),
    "number of rewards is 0": lambda: ct.SamplePath([0], [], [], UNIFORM),
    "behaviour gives probability 0": lambda: ct.SamplePath([0, 1], [1], [0], LEFT),
    "width is 0": lambda: ct.rbf_features(6, width=0),
    "features would take.*limit": lambda: ct.rbf_features(10**6, 2000),
    "policy_features has shape": lambda: ct.SoftmaxPolicies(PHI),
    "temperature is 0": lambda: ct.SoftmaxPolicies(PSI, temperature=0),
    r"w has shape \(3,\)": lambda: POLICIES([1, 2, 3]),
    "weights has a negative": lambda: ct.project(np.ones(6), PHI, -np.ones(6)),
    "features are zero": lambda: ct.project(np.ones(6), 0 * PHI, np.ones(6)),
    "mdp must be a cetutor.MDP": lambda: ct.lstd_limit(PATH, PHI, UNIFORM, UNIFORM),
    "path must be a cetutor.SamplePath": lambda: ct.lstd(MDP, PHI, UNIFORM),
    "features has shape.*swapped": lambda: ct.lstd(PATH, PHI.T, UNIFORM),
    r"features has shape \(5, 3\)": lambda: ct.predict_trajectory(PATH, PHI[:5], UNIFORM),
    "lam is 1.5": lambda: ct.lstd(PATH, PHI, UNIFORM, lam=1.5),
    "damping is -1": lambda: ct.predict(PATH, PHI, UNIFORM, damping=-1),
    "target takes action 1 in state 0.*A2": lambda: ct.lstd(LEFT_PATH, PHI, UNIFORM),
    "target takes.*behaviour never": lambda: ct.lstd_limit(MDP, PHI, UNIFORM, LEFT),
    "traces overflowed": lambda: ct.lstd(RARE, [[1]], [[0, 1]]),
    "objective returned shape.*axis=1": lambda: ct.sa_ce(np.sum, [0, 0], 1),
    "objective returned nan": lambda: ct.sa_ce(lambda x: bowl(x) * np.nan, [0, 0], 1),
    "objective returned must hold": lambda: ct.sa_ce(lambda x: None, [0, 0], 1),
    "objective must be a function": lambda: ct.sa_ce(3, [0, 0], 1),
    "cov has the negative eigenvalue": lambda: ct.sa_ce(bowl, [0, 0], [[1, 2], [2, 1]]),
    "cov is not symmetric": lambda: ct.sa_ce(bowl, [0, 0], [[1, 0.5], [0, 1]]),
    "cov has shape": lambda: ct.sa_ce(bowl, [0, 0], np.eye(3)),
    "length of mean is 100000": lambda: ct.sa_ce(bowl, np.zeros(100_000), 1),
    "rho is 10": lambda: ct.sa_ce(bowl, 0, 1, rho=10),
    "zeta is nan": lambda: ct.sa_ce(bowl, 0, 1, zeta=np.nan),
    "moment_step is 2": lambda: ct.sa_ce(bowl, 0, 1, moment_step=2),
    "gate_step is -1": lambda: ct.sa_ce(bowl, 0, 1, gate_step=lambda t: -1),
    "bounds is.*low below high": lambda: ct.sa_ce(bowl, 0, 1, bounds=(1, 0)),
    "no setting called 'rh0'.*'rho'": lambda: ct.sa_ce(bowl, 0, 1, rh0=0.2),
    "ran away": lambda: ct.sa_ce(lambda x: abs(x[:, 0]), 0, 1, 10**6, model_step=1),
    "negative variance": lambda: literal(lambda x: bowl(x) + 3, r=1),
    "overflows": lambda: literal(lambda x: bowl(x) + 1e3, r=1),
    "quadrature handles 1 or 2": lambda: ct.ideal_ce(bowl, np.zeros(3), 1),
    "n_samples is 1;": lambda: ct.monte_carlo_ce(bowl, 0, 1, n_samples=1),
    "policies must be a cetutor.SoftmaxPolicies": lambda: search(PATH, PHI, PSI),
    r"policy_features has shape \(5": lambda: search(PATH, PHI, ct.SoftmaxPolicies(PSI[:5])),
    "same for every action": lambda: search(PATH, PHI, ct.SoftmaxPolicies(np.ones((6, 2, 1)))),
    "weights in policies is 1800": lambda: search(
        PATH, PHI, ct.SoftmaxPolicies(np.ones((6, 2, 1800)))
    ),
    "states × actions is 2000000": lambda: search(
        ct.SamplePath([0, 1, 0], [0, 1], [0, 1], np.full((10**6, 2), 0.5)), PHI, POLICIES
    ),
    "caution is -1": lambda: search(caution=-1),
    "block is 1000000000000": lambda: search(block=10**12),
    "restarts is -1": lambda: search(restarts=-1),
    "bounds is.*read in two ways": lambda: ct.sa_ce(bowl, [0, 0], 1, bounds=[[-1, 1], [0, 5]]),
    "preset is 'best'": lambda: search(preset="best"),
    "objective is 'exact'": lambda: search(objective="exact"),
    "no setting called 'lamda'.*'lam'": lambda: search(lamda=0.5),
    "path_length is 0": lambda: search(path_length=0),
    "max_iterations is 0": lambda: ct.lspi(PATH, PSI, max_iterations=0),
    r"policy_features has shape \(6, 3\)": lambda: ct.greedy_gq(PATH, PHI),
    "diverged at every pair in steps": lambda: ct.greedy_gq(PATH, PSI, steps=[(1e3, 1e3)]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()
