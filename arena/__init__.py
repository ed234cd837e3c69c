"""The mathematics of ranking: Bradley-Terry ratings, intervals and audits. No files, no SQL.

A strength is in log odds, and a rating is in points.
"""
