"""Lets a planner sit an exam in this process."""

from stationd_gym.sitting import Sitting, commissioned, finished

__all__ = ["ToolError", "commissioned", "sit"]


class ToolError(Exception):
    pass


def sit(exam, station, planner, run="exam"):
    """Returns the report."""
    sitting = Sitting(exam, station, run)

    async def tools(name, arguments):
        result = sitting.use(name, arguments)
        if result.structured_content is None:
            raise ToolError(result.content[0].text)
        return result.structured_content

    finished(planner(tools))
    return sitting.report()
