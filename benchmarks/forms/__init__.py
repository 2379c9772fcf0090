"""A planted fault for each form: is it caught at the default budget, named by its form, and shrunk?"""
