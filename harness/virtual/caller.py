from harness.shorthand import CallerShorthand
from stationd_gym.virtual import caller


class Caller(caller.Caller, CallerShorthand):
    pass
