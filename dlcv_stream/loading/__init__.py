"""Choosing the diagonal loading γ: two leave-one-out costs, their search, and the closed-form rules."""
