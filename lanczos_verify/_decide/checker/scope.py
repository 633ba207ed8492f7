"""What is known at one step of a proof."""

from dataclasses import dataclass, field, replace

from .reader import Comparison, Condition, Reader
from .values import Atom, Level, Rejected, Value, absolute, exp, log


@dataclass(frozen=True)
class Fact:
    relation: str
    everywhere: bool
    """Whether it holds at every y, and so may stand inside an average."""
    every_sigma: bool = False
    name: str = ""
    """For a standard result, the words that the verdict shows if the proof uses it."""


@dataclass(frozen=True)
class Scope:
    reader: Reader
    facts: dict[Value, list[Fact]] = field(default_factory=dict)
    bindings: dict[Atom, Value] = field(default_factory=dict)
    """Values that atoms take here. They do not reach inside averages."""
    results_used: set[str] = field(default_factory=set)

    def knowing(
        self, comparison: Comparison, *, everywhere: bool = False, every_sigma: bool = False, name: str = ""
    ) -> "Scope":
        key = comparison.difference.opened().signed
        fact = Fact(comparison.relation, everywhere or key.level < Level.Y, every_sigma, name)
        return replace(self, facts=self.facts | {key: [*self.facts.get(key, []), fact]})

    def having_proved(self, claim: Value, positive: bool, *, everywhere: bool = False) -> "Scope":
        """Add a fact that also lets later text divide by it, or take its root or logarithm."""
        relations = (">=", "!=") if positive else (">=",)
        conditions = self.reader.conditions | {Condition(claim.signed, relation, everywhere) for relation in relations}
        scope = self.knowing(Comparison(claim, ">" if positive else ">="), everywhere=everywhere)
        return replace(scope, reader=replace(self.reader, conditions=conditions))

    def at_any_y(self) -> "Scope":
        """Forget what is known only at the y in hand."""
        facts = {key: [fact for fact in known if fact.everywhere] for key, known in self.facts.items()}
        conditions = {one for one in self.reader.conditions if one.everywhere or one.value.level < Level.Y}
        bindings = {item: value for item, value in self.bindings.items() if item.level < Level.Y}
        return Scope(replace(self.reader, conditions=conditions, parameters={}), facts, bindings, self.results_used)

    def binding(self, bindings: dict[Atom, Value]) -> "Scope":
        if bindings.keys() & self.bindings.keys():
            raise Rejected("a quantity is replaced twice")
        return replace(self, bindings=self.bindings | bindings)

    def relations(self, value: Value) -> set[str]:
        """Return those of ">=", ">" and "==" that are known to hold between a value and 0."""
        key, found = value.opened().signed, set()
        for sign in (1, -1):
            for fact in self.facts.get(key * sign, []):
                if (fact.everywhere or not self.reader.everywhere) and (sign > 0 or fact.relation == "=="):
                    found |= {fact.relation, ">="}
                    self.results_used.update([fact.name] if fact.name else [])
        if self.reader.knows(value, ">="):
            found.add(">=")
        return found | {">"} if found and self.reader.knows(value, "!=") else found

    def resolved(self, value: Value) -> Value:
        """Apply the bindings."""

        def image(item: Atom) -> Value:
            if item in self.bindings:
                return self.resolved(self.bindings[item])
            if item.kind not in ("whole", "abs", "exp", "log") or item.level == Level.CONSTANT:
                return Value.of(item)
            inner = self.resolved(item.argument)
            rebuilt = inner if item.kind == "whole" else {"abs": absolute, "exp": exp, "log": log}[item.kind](inner)
            return rebuilt if inner == item.argument else self.resolved(rebuilt)

        return value.mapped(image) if self.bindings else value

    def require_zero(self, value: Value, complaint: str) -> None:
        if not (value.is_zero() or self.resolved(value).is_zero()):
            raise Rejected(complaint)
