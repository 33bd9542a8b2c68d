"""The exams, in this process and behind Gymnasium's interface. `ExamEnv` is the one public name."""

try:
    import gymnasium
except ModuleNotFoundError:
    raise ModuleNotFoundError("stationd_gym needs stationd's extra `gym`") from None

from stationd_gym.env import ExamEnv

__all__ = ["ExamEnv"]

gymnasium.register("stationd/Exam-v0", "stationd_gym:ExamEnv")
