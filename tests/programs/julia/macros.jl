# Macros that Julia compiles at top level.
@noinline function spin()
    x, goal = 1.0, time() + 0.3
    while time() < goal
        x = sqrt(x + 2)
    end
    x
end
a = rand(50, 50)
redirect_stdout(devnull)

@time spin() # alone
@time a * a # product
@timed spin() # with no frame of its own
@time begin
    spin() # in a block
end
for _ in 1:1
    @time spin() # in a loop
end
