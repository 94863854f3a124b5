"""Models of any size, as `.bn` text. Each has one query."""

import random


def chain(length: int) -> str:
    return f"""
var X[0] ~ 0.5
for t in 1..{length - 1} {{ var X[t] | X[t - 1] {{ true -> 0.8; false -> 0.3 }} }}
query marginals(* | X[{length - 1}])
"""


def star(children: int) -> str:
    return f"""
var Hub ~ 0.5
for i in 1..{children} {{ var Spoke[i] | Hub {{ true -> 0.6; false -> 0.4 }} }}
query marginals(* | all(Spoke[2 * i] for i in 1..{children // 2}))
"""


def grid(rows: int, columns: int) -> str:
    return f"""
for r in 0..{rows - 1} {{ var C[r, 0] ~ 0.5 }}
for c in 1..{columns - 1} {{
  var C[0, c] ~ 0.5
  for r in 1..{rows - 1} {{
    var C[r, c] | C[r - 1, c], C[r, c - 1] {{ true, true -> 0.9; false, false -> 0.2; else -> 0.5 }}
  }}
}}
query marginals(* | C[{rows - 1}, {columns - 1}])
"""


def ladder(variables: int) -> str:
    return grid(4, variables // 4)


def hidden_markov(steps: int) -> str:
    rng = random.Random(0)
    seen = "\n".join(f"  Seen[{t}] = {rng.choice(['true', 'false'])}" for t in range(1, steps + 1))
    return f"""
var Rain[0] ~ 0.5
for t in 1..{steps} {{
  var Rain[t] | Rain[t - 1] {{ true -> 0.7; false -> 0.3 }}
  var Seen[t] | Rain[t] {{ true -> 0.9; false -> 0.2 }}
}}
evidence diary {{
{seen}
}}
query marginals(Rain[t] for t in 1..{steps} | diary)
"""


def diagnosis(faults: int) -> str:
    """Twice as many noisy-OR findings, of 5 to 10 causes each: 12 are positive and 100 negative."""
    rng, findings = random.Random(0), range(2 * faults)
    lines = [f"var Fault[{i}] ~ {rng.uniform(0.001, 0.05):.4f}" for i in range(faults)]
    for finding in findings:
        causes = rng.sample(range(faults), rng.randint(5, 10))
        rows = "; ".join(f"Fault[{i}] -> {rng.uniform(0.2, 0.9):.2f}" for i in causes)
        lines.append(f"var Sign[{finding}] ~ noisy_or {{ {rows}; leak -> 0.01 }}")
    seen = [f"{'not ' * (k >= 12)}Sign[{i}]" for k, i in enumerate(rng.sample(findings, 112))]
    lines.append(f"query marginals(Fault[i] for i in 0..{faults - 1} | {', '.join(seen)})")
    return "\n".join(lines)
