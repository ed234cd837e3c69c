"""The mathematics of ranking: Bradley-Terry ratings, intervals and audits. No files, no SQL."""
