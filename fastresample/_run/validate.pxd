cpdef check_plan(plan, source, target)
