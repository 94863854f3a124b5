"""Random valid programs that use the whole language, and are small enough to enumerate."""

from random import Random

PRELUDE = """\
type Level = {low, mid, high}
param rate = {low: 0.1, mid: 0.35, high: 0.8}
param slip = 0.05
template Sensor(source, error) {
  var seen | source { true -> 1 - error; false -> error }
}
var Root ~ 0.4
var Grade: Level ~ [0.2, 0.5, 0.3]
var Size: 0..2 ~ binomial(2, if Root then 0.3 else 0.6)
"""


class Author:
    """Writes one program. It keeps the names declared so far, by the kind of their type."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.bools, self.levels, self.integers, self.binned = ["Root"], ["Grade"], ["Size"], []
        self.has_factors = self.random.random() < 0.3

    def program(self):
        kinds = [self.table, self.equation, self.gate, self.loop, self.instance, self.measure]
        lines = [self.pick(*kinds)(f"V{index}") for index in range(self.random.randint(2, 4))]
        if self.has_factors:
            lines.append(self.factor())
        lines.append(f"evidence visit {{ {self.condition()}; {self.condition()} }}")
        lines += [f"query {self.query()}" for _ in range(4)]
        self.random.shuffle(lines)
        return PRELUDE + "\n".join(lines) + "\n"

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self):
        return self.pick(0, 1, *(round(self.random.uniform(0.02, 0.98), 3) for _ in range(8)))

    def variables(self, count):
        return self.random.sample(self.bools + self.levels + self.integers + self.binned, count)

    def condition(self, depth=2):
        flag, level, state = self.pick(*self.bools), self.pick(*self.levels), self.state()
        forms = [flag, f"not {flag}", f"{level} >= {state}", f"{level} in {{low, {state}}}"]
        forms += [f"{name} < 1" for name in self.binned]
        if not depth:
            return self.pick(*forms)
        a, b, c = (self.condition(depth - 1) for _ in range(3))
        forms += [f"({a} or {b})", f"({a} and {b} or {c})", f"any({a}, {b}, {c})"]
        forms += [f"count({a}, {b}, {c}) != 1", f"{self.number()} <= {self.pick(1, 2, 3)}"]
        return self.pick(*forms)

    def number(self):
        a, b, flag = self.pick(*self.integers), self.pick(*self.integers), self.pick(*self.bools)
        forms = [a, f"{a} + {flag}", f"abs({a} - 2 * {flag})", f"max({a}, {b}, {flag})"]
        return self.pick(*forms, f"sum({flag} * k for k in 1..2)", f"min({a} * {b}, 2)")

    def state(self):
        return self.pick("low", "mid", "high")

    def shares(self):
        """A distribution over `Level`."""
        share = self.chance()
        weights = ", ".join(str(self.random.randint(1, 9)) for _ in range(3))
        forms = [f"{{low: {share}, high: rest}}", f"[0, {share}, rest]", f"weights({weights})"]
        return self.pick(*forms, "uniform", self.state(), "weights(rate[s] for s in Level)")

    def table(self, name):
        parents = f"{self.pick(*self.levels)}, {self.pick(*self.bools)}"
        is_bool = self.pick(True, False)
        outcome = self.chance if is_bool else self.shares
        rows = "\n".join(f"  {head} -> {outcome()}" for head in ("{low, high}, true", "mid, _"))
        (self.bools if is_bool else self.levels).append(name)
        of = "bool" if is_bool else "Level"
        return f"var {name}: {of} | {parents} {{\n{rows}\n  else -> {outcome()}\n}}"

    def equation(self, name):
        names, text = self.pick(
            (self.bools, f"= {self.condition()}"),
            (self.bools, f"~ sigmoid({self.number()} - 1)"),
            (self.integers, f"= {self.number()}"),
            (self.integers, f": 0..3 ~ poisson(0.5 + {self.number()})"),
            (self.levels, f": Level ~ if {self.condition()} then {self.shares()} else uniform"),
        )
        names.append(name)
        return f"var {name} {text}"

    def gate(self, name):
        causes = [self.condition(1), self.condition(0), "leak"]
        if self.pick(True, False):
            self.bools.append(name)
            rows = "; ".join(f"{cause} -> {self.chance()}" for cause in causes)
            return f"var {name} ~ noisy_or {{ {rows} }}"
        self.levels.append(name)
        rows = "; ".join(f"{cause} -> {self.shares()}" for cause in causes)
        return f"var {name}: Level ~ noisy_max {{ {rows} }}"

    def loop(self, name):
        first = f"var {name}[0] ~ if {self.condition(0)} then rate[{self.state()}] else slip"
        rows = f"true -> {self.chance()}; false -> {self.chance()}"
        self.bools += [f"{name}[{t}]" for t in range(3)]
        return f"{first}\nfor t in 1..2 {{\n  var {name}[t] | {name}[t - 1] {{ {rows} }}\n}}"

    def instance(self, name):
        source = self.pick(*self.bools)
        self.bools.append(f"{name}.seen")
        return f"use {name} = Sensor({source}, {self.pick('slip', self.chance())})"

    def measure(self, name):
        family = self.pick("normal", "lognormal")
        self.binned.append(name)
        return f"var {name}: bins(0, 1, 2.5, inf) ~ {family}({self.number()}, 1.5)"

    def factor(self):
        scope = f"{self.pick(*self.bools)}, {self.pick(*self.integers)}"
        return f"factor {scope} {{ true, _ -> {self.chance() + 0.1}; else -> 2.5 }}"

    def evidence(self, *, is_plain=False):
        level, flag = self.pick(*self.levels), self.pick(*self.bools)
        forms = [self.condition(), self.condition(0), "visit"]
        forms += [f"likelihood({level}, {{low: 0.2, mid: {self.chance()}, high: 0.7}})"]
        forms += [f"{name} = 1.7" for name in self.binned]
        if not is_plain:
            forms.append(f"jeffrey({flag}, {{true: 0.3, false: 0.7}})")
        if not self.has_factors:
            forms.append(self.pick(f"do({level} = mid)", f"do({flag} ~ 0.25)"))
        chosen = self.random.sample(forms, self.random.randint(0, 2))
        return f" | {', '.join(chosen)}" if chosen else ""

    def query(self):
        a, b, c = self.variables(3)
        given, plain = self.evidence(), self.evidence(is_plain=True)
        return self.pick(
            f"P({a}, {b}{given})",
            f"P({self.condition()}, {self.condition(0)} or false{given})",
            f"marginals(*{given})",
            f"mpe(*{plain}) with top = {self.pick(1, 3)}",
            f"map({a}, {b}{plain}) with top = {self.pick(1, 2)}",
            f"E({self.number()}{given})",
            f"entropy({a}{plain}) - entropy({a}, {b}{given})",
            f"Z(*{plain})",
            f"independent({a}, {b} | {c})",
        )
