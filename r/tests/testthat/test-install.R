test_that("sources become what pip takes", {
  expect_equal(as_requirement("file:///srv/pdp.git@v1"), "git+file:///srv/pdp.git@v1")
  expect_equal(as_requirement("git@example.org:us/pdp.git"), "git+ssh://git@example.org/us/pdp.git")
  expect_equal(as_requirement("file:///srv/pdp.whl"), "file:///srv/pdp.whl")
  expect_error(rp_install(tempdir()), "no clone of rangerpdp")
})

test_that("a program that cannot run rangerpdp is refused, with the fix", {
  expect_error(check_python(NA), "rp_install", class = "rangerpdp_setup_error")
  skip_on_os("windows")
  expect_error(check_python("false"), "cannot run rangerpdp.*rp_install")
})
