"""Extraction against the known minimal machines of parity and Tomita's seven grammars."""

import itertools
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from affordlab import extract_machine
from affordlab.learners.devices import one_thread, seeded_weights

LENGTH = 14

# For each: what it accepts, and the rows (accepts, after 0, after 1) of its minimal machine, which starts in row 0.
LANGUAGES = {
    "parity": (lambda s: s.count("1") % 2 == 0, [(1, 0, 1), (0, 1, 0)]),
    "Tomita 1": (lambda s: "0" not in s, [(1, 1, 0), (0, 1, 1)]),
    "Tomita 2": (lambda s: s == "10" * (len(s) // 2), [(1, 2, 1), (0, 0, 2), (0, 2, 2)]),
    # No odd run of 1s has an odd run of 0s anywhere after it.
    "Tomita 3": (
        lambda s: not re.search("(^|0)1(11)*(0+1+)*0(00)*(1|$)", s),
        [(1, 0, 1), (1, 2, 0), (0, 3, 4), (1, 2, 3), (0, 4, 4)],
    ),
    "Tomita 4": (lambda s: "000" not in s, [(1, 1, 0), (1, 2, 0), (1, 3, 0), (0, 3, 3)]),
    "Tomita 5": (lambda s: s.count("0") % 2 == s.count("1") % 2 == 0, [(1, 1, 2), (0, 0, 3), (0, 3, 0), (0, 2, 1)]),
    "Tomita 6": (lambda s: (s.count("0") - s.count("1")) % 3 == 0, [(1, 1, 2), (0, 2, 0), (0, 0, 1)]),
    "Tomita 7": (
        lambda s: re.fullmatch("0*1*0*1*", s),
        [(1, 0, 1), (1, 2, 1), (1, 2, 3), (1, 4, 3), (0, 4, 4)],
    ),
}


def strings_of(table, count, rng):
    """Inputs and outputs. A step into a state with no way out is made rarer, or short strings would be all there is."""
    table, state, inputs = np.array(table), np.zeros(count, dtype=int), []
    trap, outputs = (table[:, 1:] == np.arange(len(table))[:, None]).all(axis=1), [table[state, 0]]
    for _ in range(LENGTH):
        weights = np.where(trap[table[state, 1:]], 0.12, 1)
        inputs.append((rng.random(count) < weights[:, 1] / weights.sum(axis=1)).astype(int))
        state = table[state, 1 + inputs[-1]]
        outputs.append(table[state, 0])
    return np.transpose(inputs), np.transpose(outputs)


def as_table(machine):
    """Its likeliest outputs and transitions, with the states renamed in the order of a search from the start."""
    onward, order = machine.transitions.argmax(axis=2), [machine.first.argmax()]
    for state in order:
        order += [each for each in dict.fromkeys(onward[state]) if each not in order]
    return [(machine.outputs[state].argmax(), *map(order.index, onward[state])) for state in order]


def renamed(table):
    order = [0]
    for state in order:
        order += [each for each in dict.fromkeys(table[state][1:]) if each not in order]
    return [(table[state][0], *map(order.index, table[state][1:])) for state in order]


def trained_lstm(table, rng):
    with seeded_weights(0):
        lstm, head = torch.nn.LSTM(3, 16, batch_first=True), torch.nn.Linear(16, 1)

    def run(inputs):
        hidden = lstm(torch.eye(3)[np.pad(inputs, ((0, 0), (1, 0)), constant_values=2)])[0]
        return hidden, head(hidden)[..., 0]

    optimiser = torch.optim.Adam([*lstm.parameters(), *head.parameters()], 0.02)
    for _ in range(5000):
        inputs, outputs = strings_of(table, 64, rng)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(run(inputs)[1], torch.tensor(outputs).float())
        if loss < 0.001:
            return run
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    raise AssertionError("the LSTM did not learn the language")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_tables_are_the_languages(language):
    accepts, table = LANGUAGES[language]
    for string in ("".join(each) for length in range(10) for each in itertools.product("01", repeat=length)):
        state = 0
        for symbol in string:
            state = table[state][1 + int(symbol)]
        assert bool(accepts(string)) == table[state][0], string


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_machine_of_a_trained_lstm_is_the_minimal_one(language):
    table, rng = LANGUAGES[language][1], np.random.default_rng(0)
    with one_thread():
        run = trained_lstm(table, rng)
        inputs, _ = strings_of(table, 1500, rng)
        hidden, logits = (each.detach().numpy() for each in run(inputs))
    machine, _ = extract_machine(hidden, inputs, (logits > 0).astype(int), 20)
    assert len(machine) == len(table)
    assert as_table(machine) == renamed(table)


@given(st.integers(0, 999))
def test_the_machine_of_any_small_automaton_gives_its_outputs(seed):
    rng = np.random.default_rng(seed)
    onward, emitted, inputs = rng.integers(4, size=(4, 2)), rng.integers(3, size=4), rng.integers(2, size=(150, 10))
    true = np.array([list(itertools.accumulate(row, lambda s, symbol: onward[s, symbol], initial=0)) for row in inputs])
    machine, _ = extract_machine(true[..., None] + 0.05 * rng.normal(size=(*true.shape, 2)), inputs, emitted[true], 12)
    table, state = np.array(as_table(machine)), np.zeros(len(inputs), dtype=int)
    for step in range(10):
        state = table[state, 1 + inputs[:, step]]
        assert (table[state, 0] == emitted[true[:, step + 1]]).all()
    assert len(machine) <= len(np.unique(true))


def test_outputs_that_the_states_do_not_explain_leave_one_state():
    rng = np.random.default_rng(0)
    points, inputs, outputs = (
        rng.normal(size=(500, 10, 4)),
        rng.integers(2, size=(500, 9)),
        rng.integers(2, size=(500, 10)),
    )
    assert len(extract_machine(points, inputs, outputs, 12).machine) == 1
