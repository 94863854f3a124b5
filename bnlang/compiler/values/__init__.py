"""Types and terms, and how a term is evaluated. Every pass builds on these."""
