"""The exams, in this process and behind Gymnasium's interface."""
