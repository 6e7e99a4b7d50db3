"""Expense claims: tasks for people, four eyes, and deadlines in working days."""
