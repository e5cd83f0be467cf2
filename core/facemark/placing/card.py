"""What a model says about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Card:
    name: str
    data: str = ""
    labels: str = ""
    terms: str = ""
    training: str = ""
    measured: str = ""
    limits: str = ""

    def text(self) -> str:
        sections = {
            "Data": self.data,
            "Labels": self.labels,
            "Terms": self.terms,
            "Training": self.training,
            "Measured": self.measured,
            "Limits": self.limits,
        }
        return "\n\n".join(
            [self.name, *(f"{title}: {words}" for title, words in sections.items() if words)]
        )
