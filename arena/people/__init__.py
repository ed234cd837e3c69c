"""Model judges against people: agreement, corrected ratings, and judges who name another leader."""
